"""The published methods that rank pairs: transfer entropy, correlation and their kin."""
