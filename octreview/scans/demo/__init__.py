"""The demo is a few drawn patients, written as a scanner exports them. They prove nothing about accuracy."""
