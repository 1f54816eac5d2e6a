"""Writing the registry's tags, so that of two changes at once neither is lost or silently wins."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from monai_siaug.errors import SiaugError
from monai_siaug.registry.history import History, Version, message, open_history
from monai_siaug.registry.repository import ALL_TAGS, KEPT, NAME, git
from monai_siaug.storage.locking import Busy, sole_writer

HERE = Path()
_CLOCK_SLACK_SECONDS = 5


@contextmanager
def changing_history() -> Iterator[History]:
    """The history of the working directory's workspace, which no other command here changes meanwhile."""
    lock = Path(git(HERE, "rev-parse", "--git-common-dir").strip(), "registry")
    try:
        with sole_writer(lock), open_history() as history:
            if history.repository.shared.keys() - history.repository.own.keys():
                git(HERE, "fetch", "--quiet", "--no-tags", history.repository.remote, ALL_TAGS)
            yield history
    except Busy:
        raise SiaugError("Another command is changing this registry. Try again when it has ended.") from None


def add_tag(name: str, commit: str, title: str, record: dict[str, Any]) -> None:
    git(
        HERE,
        "tag",
        "--annotate",
        "--cleanup=verbatim",
        "--file=-",
        name,
        commit,
        message=message(title, record),
    )


def _wait_for_a_later_second(history: History, stage: str) -> None:
    """GTO and DVC order a stage's tags by their time alone, which Git keeps in whole seconds."""
    wait = max((change.tag.time for change in history.changes.get(stage, [])), default=0) + 1 - time.time()
    if wait > _CLOCK_SLACK_SECONDS:
        raise SiaugError(
            f"The last change to {stage} is dated {wait:.0f} s ahead of this machine's clock, "
            "so a new one would count as older. Set the clocks right, or wait."
        )
    time.sleep(max(wait + 0.02, 0))


def assign(history: History, version: Version, stage: str, title: str, record: dict[str, Any]) -> bool:
    """Give a stage to a version, and say whether the remote has that change already.

    The tag is pushed at once where the remote has the version, for then nothing else is sent. The remote
    takes only one tag of a name, so of two rivals the second fails. A tag that has to wait gets a number
    that no other clone will use, since `git push --follow-tags` passes over a name that is taken.
    """
    repository = history.repository
    push = f"{NAME}@{version.name}" in repository.shared
    prefix = f"{NAME}#{stage}#"
    numbers = [name.removeprefix(prefix) for name in repository.tags if name.startswith(prefix)]
    number = 1 + max((int(number) for number in numbers if number.isdecimal()), default=0)
    if repository.remote and not push:
        number += 1000 + secrets.randbelow(1_000_000)
    name = f"{prefix}{number}"

    _wait_for_a_later_second(history, stage)
    after = [change.tag.name for change in history.changes.get(stage, [])]
    add_tag(name, version.commit, title, record | {"after": after})
    if push:
        try:
            git(HERE, "push", "--quiet", "--no-follow-tags", repository.remote, f"refs/tags/{name}")
        except SiaugError as error:
            git(HERE, "tag", "--delete", name)
            raise SiaugError(
                f"{repository.remote} did not take the change to {stage}, perhaps because someone else made "
                f"one meanwhile. See `siaug registry list`, and try again. ({error})"
            ) from None
    git(HERE, "update-ref", KEPT + name, f"refs/tags/{name}")
    return push
