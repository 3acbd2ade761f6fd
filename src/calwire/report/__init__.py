"""Figures, and the words and page that present a result."""
