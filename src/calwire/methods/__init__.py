"""The methods that score every directed pair of cells."""

from calwire.methods.estimate import Estimate
from calwire.methods.registry import DEFAULT_METHOD, METHODS, Method

__all__ = ["DEFAULT_METHOD", "METHODS", "Estimate", "Method"]
