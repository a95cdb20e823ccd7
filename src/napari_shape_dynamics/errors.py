"""The error and the warning that front ends show to users as they are."""


class InputError(ValueError):
    """Something that the user handed in cannot be used. The message says what to do."""


class LesserWayWarning(UserWarning):
    """An outline was suggested without the pretrained network. The message says why."""
