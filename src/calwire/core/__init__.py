"""The containers: data and checks, with no files and no HTML."""
