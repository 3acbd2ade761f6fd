"""From a Recording to a Result, and the analyses that repeat an inference."""
