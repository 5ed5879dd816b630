"""This package runs a network on one device, for a batch of framed scans."""
