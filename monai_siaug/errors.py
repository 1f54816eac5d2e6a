"""The one kind of error that commands print as a message instead of a traceback."""


class SiaugError(Exception):
    """Something that the user can put right. The message names the cause and, where known, the fix."""


def refuse_newer(source: object, found: int, newest: int) -> None:
    """Every stored format of ours carries a number, which its reader checks here."""
    if found > newest:
        raise SiaugError(f"{source} has the newer format {found}. Upgrade monai-siaug to read it.")
