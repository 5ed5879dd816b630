"""The centre of the window shows a B-scan with its marks and its series."""
