"""Readers answer a grading form in the side panel, and a dialog makes one."""
