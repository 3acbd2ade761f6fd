"""A reader for each program's own files."""
