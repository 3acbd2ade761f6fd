"""Files in and out. `readers.READERS` is the table of input formats."""
