"""Carrying a user's edits of a copied file over to the new release's version of it."""

import io
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ruamel.yaml import YAML, YAMLError

_ABSENT = object()


class Conflict(Exception):
    """The user and the release changed the same thing, which the message names."""


def merged(name: Path, old: str, users: str, new: str) -> str:
    if name.name.endswith("ignore"):
        added = [line for line in users.splitlines() if line not in {*old.splitlines(), *new.splitlines()}]
        return "".join([new, *(f"{line}\n" for line in added)])
    with TemporaryDirectory() as scratch:
        files = [Path(scratch, str(number)) for number in range(3)]
        for file, text in zip(files, (users, old, new), strict=True):
            file.write_text(text, "utf-8")
        if not subprocess.run(["git", "merge-file", "--quiet", *files]).returncode:
            return files[0].read_text("utf-8")
    if name.suffix != ".yaml":
        raise Conflict("the same lines")
    # Lines also clash when they are merely neighbours, which keys do not.
    yaml, written = YAML(), io.StringIO()
    yaml.width = 4096
    try:
        yaml.dump(_merged_values(*map(yaml.load, (old, users, new)), ""), written)  # type: ignore[call-arg]
    except YAMLError:
        raise Conflict("it is not valid YAML") from None
    return written.getvalue()


def _merged_values(old: Any, users: Any, new: Any, key: str) -> Any:
    if users in (old, new):
        return new
    if new == old:
        return users
    if all(isinstance(each, list) for each in (old, users, new)):
        removed = [item for item in old if item not in users]
        if all(item in new for item in removed):
            return [item for item in new if item not in removed] + [
                item for item in users if item not in old + new
            ]
    if not all(isinstance(each, dict) for each in (old, users, new)):
        raise Conflict(key.removeprefix("."))
    for name in {**old, **users}:
        value = _merged_values(*(each.get(name, _ABSENT) for each in (old, users, new)), f"{key}.{name}")  # type: ignore[call-arg]
        if value is _ABSENT:
            new.pop(name, None)
        else:
            new[name] = value
    return new
