"""The one error that front ends show to users as it is."""


class InputError(ValueError):
    """Something that the user handed in cannot be used. The message says what to do."""
