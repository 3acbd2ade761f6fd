"""The error that bad input raises, and the warning that goes with a guess."""

import sys
import warnings


class InputError(ValueError):
    """Input that calwire cannot use. The message names the cause and the remedy.

    Examples
    --------
    >>> import calwire
    >>> try:
    ...     calwire.Recording([[0.1, 0.2]], rate=-1)
    ... except calwire.InputError as error:
    ...     print("frame rate" in str(error))
    True
    """


class GuessWarning(UserWarning):
    """The input left something open, and calwire's guess at it could change the result.

    Examples
    --------
    >>> import warnings, calwire.errors
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", calwire.errors.GuessWarning)  # stop at any guess
    """


def warn_of_guess(text: str) -> None:
    """Warn from the user's own line, however deep in calwire the guess was made."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "calwire":
        frame, level = frame.f_back, level + 1
    warnings.warn(text, GuessWarning, stacklevel=level)
