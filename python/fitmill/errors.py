"""What Fitmill raises."""


class Error(Exception):
    """A run failed. The message says why, and often what to do."""


class InputError(Error, ValueError):
    """The call or its data is wrong."""
