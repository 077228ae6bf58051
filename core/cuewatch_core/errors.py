"""Errors that a user can mend. Their text is the whole message: it names the file or key, and the cause."""


class CuewatchError(Exception):
    pass


class SettingsError(CuewatchError):
    pass


class InputError(CuewatchError):
    """A video, picture, stream or data set cannot be read."""


class ModelError(CuewatchError):
    """A model cannot be fetched, exported or loaded."""
