"""The one kind of error that commands print as a message instead of a traceback."""


class SiaugError(Exception):
    """Something that the user can put right. The message names the cause and, where known, the fix."""
