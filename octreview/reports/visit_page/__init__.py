"""A visit's page is for the patient's record. Unlike an error report, it names the patient."""
