"""The left of the window lists the open folder's scans."""
