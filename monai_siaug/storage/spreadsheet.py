"""Keeping text from file names, headers and label tables from running in a spreadsheet."""

import re

# Where the list separator is a semicolon, Excel also starts a new cell after each one.
FORMULA_START = re.compile(r"(^|;)(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n])")


def as_text(cell: str) -> str:
    """Put an apostrophe before anything that would be read as a formula. Not for numbers."""
    return FORMULA_START.sub(r"\1'", cell)
