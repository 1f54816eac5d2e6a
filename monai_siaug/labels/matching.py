"""Which label row is about which file."""

import re
import unicodedata

import numpy as np
import pandas as pd

from monai_siaug.xray import IMAGE_SUFFIXES

_SUFFIX = re.compile(f"({'|'.join(map(re.escape, sorted(IMAGE_SUFFIXES)))})$")


def standard_name(name: str) -> str:
    return re.sub(r"^(\.*/)+", "", unicodedata.normalize("NFC", name).replace("\\", "/")).casefold()


def has_image_suffix(name: str) -> bool:
    return bool(_SUFFIX.search(name.strip().casefold()))


def stem(name: str) -> str:
    """A file's name without its folders and extension."""
    return _SUFFIX.sub("", standard_name(name).rpartition("/")[2])


def _tails(name: str) -> list[str]:
    """a/b/c, b/c, c"""
    return [name, *(name[slash.end() :] for slash in re.finditer("/", name))]


def match_files(keys: pd.Series, files: pd.Series, root: str) -> np.ndarray:
    """For each file below `root`, the position of its key, or -1.

    A key is the end of the file's full path, or ends with its path below the root, as when the table was
    made on another machine. Tables outlive conversions, so the extension only counts if it has to.
    """
    names, wanted = (
        [standard_name(file) for file in files.tolist()],
        [standard_name(key) for key in keys.tolist()],
    )
    matches = match_ids(pd.Series(wanted, dtype=str), pd.Series(names, dtype=str))
    for strip in (False, True):
        if strip:
            names, wanted = ([_SUFFIX.sub("", name) for name in some] for some in (names, wanted))
        whole = _positions([(wanted[n], n) for n in _unused(len(wanted), matches)])
        above = standard_name(root)
        for n in np.flatnonzero(matches < 0).tolist():
            matches[n] = next((whole[tail] for tail in _tails(f"{above}/{names[n]}") if tail in whole), -1)
        ends = _positions(
            [(tail, n) for n in _unused(len(wanted), matches) for tail in _tails(wanted[n])[1:]]
        )
        for n in np.flatnonzero(matches < 0).tolist():
            matches[n] = ends.get(names[n], -1)
    return matches


def _unused(count: int, matches: np.ndarray) -> list[int]:
    return np.setdiff1d(np.arange(count), matches).tolist()


def _positions(names: list[tuple[str, int]]) -> dict[str, int]:
    """A name that several keys share points at none of them."""
    positions: dict[str, int] = {}
    for name, position in names:
        positions[name] = -1 if name in positions else position
    return positions


def match_ids(keys: pd.Series, ids: pd.Series) -> np.ndarray:
    positions = _positions([(key, n) for n, key in enumerate(keys.str.upper().tolist())])
    return np.array([positions.get(name, -1) for name in ids.str.upper().tolist()], int)
