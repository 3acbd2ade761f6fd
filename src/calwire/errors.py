"""The one error that bad input raises."""


class InputError(ValueError):
    """Input that calwire cannot use. The message names the cause and the remedy."""
