"""The application and its main window, which outlive any one folder."""
