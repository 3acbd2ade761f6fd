"""Rebuilds the default method's weights from the project's own simulator."""
