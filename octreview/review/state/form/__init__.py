"""A reader's keys take them through the grading form, from question to question and from scan to scan."""
