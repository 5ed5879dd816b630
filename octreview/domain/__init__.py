"""The field's nouns as frozen types. Nothing here reads or writes a file."""
