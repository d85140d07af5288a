"""The one error that users are meant to read."""


class InputError(Exception):
    """Something the user gave is unusable. The message names the cause and the remedy."""
