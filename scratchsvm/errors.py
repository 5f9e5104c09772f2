"""The errors that users are meant to see."""


class InputError(ValueError):
    """The input is wrong. The message names the cause, the place and the remedy."""


class DeclinedError(InputError):
    """The chosen solver cannot take this problem, though another may."""
