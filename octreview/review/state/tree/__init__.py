"""The list of patients arranges scans by patient, eye and visit, with the most urgent unread eye on top."""
