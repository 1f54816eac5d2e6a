"""Versions and stages, read from and written to GTO's Git tags."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from gto.base import Assignment
from gto.exceptions import GTOException
from gto.registry import GitRegistry
from scmrepo.exceptions import SCMError

from monai_siaug.errors import SiaugError, refuse_newer

NAME = "classifier"
FORMAT = 1
_CLOCK_SLACK_SECONDS = 5


@dataclass(frozen=True)
class Version:
    name: str
    commit: str
    registered: datetime
    record: dict[str, Any]  # empty when GTO made the tag without us


def _message(title: str, record: dict[str, Any]) -> str:
    return f"{title}\n\n{json.dumps({'format': FORMAT, **record}, indent=1, ensure_ascii=False)}"


def _record(tag: str, message: str) -> dict[str, Any]:
    try:
        record = json.loads(message.partition("\n\n")[2])
        refuse_newer(f"The tag {tag}", record["format"], FORMAT)
    except (ValueError, TypeError, KeyError):
        return {}
    return record


class History:
    """The registry as it stood when it was opened."""

    def __init__(self, tags: GitRegistry) -> None:
        self._tags = tags
        self.git = tags.scm
        self.root = Path(tags.scm.root_dir)
        artifact = tags.find_artifact(NAME, create_new=True)
        self.taken_names = [entry.version for entry in artifact.versions if entry.is_registered]
        self.versions: dict[str, Version] = {}
        self._assignments: list[Assignment] = []
        for entry in artifact.get_versions(ascending=True) if artifact.is_active else []:
            record = _record(entry.ref, entry.message)
            self.versions[entry.version] = Version(
                entry.version, entry.commit_hexsha, entry.created_at, record
            )
            self._assignments += [event for stage in entry.get_vstages() for event in stage.assignments]
        self._assignments.sort(key=lambda event: event.created_at)

    def stages(self) -> list[str]:
        return sorted({event.stage for event in self._assignments})

    def line(self, stage: str) -> list[tuple[Version, dict[str, Any]]]:
        """The versions that held a stage and were not rolled back, each with its promotion's record.

        The last one holds it now.
        """
        line: list[tuple[Version, dict[str, Any]]] = []
        for event in self._assignments:
            if event.stage != stage:
                continue
            version, record = self.versions[event.version], _record(event.tag, event.message)
            if "rolled_back" in record and any(held == version for held, _ in line):
                while line[-1][0] != version:
                    line.pop()
            else:
                line.append((version, record))
        return line

    def holder(self, stage: str) -> Version | None:
        line = self.line(stage)
        return line[-1][0] if line else None

    def resolve(self, reference: str) -> Version:
        """A version or a stage, with or without `classifier@` before it."""
        wanted = reference.removeprefix(f"{NAME}@")
        if found := self.versions.get(wanted) or self.holder(wanted):
            return found
        known = ", ".join([*self.versions, *self.stages()]) or "nothing"
        raise SiaugError(
            f"The registry has no {NAME}@{wanted}; it has {known}. "
            "In a clone, `git fetch --tags` brings in what others registered."
        )

    def register(self, name: str, record: dict[str, Any]) -> None:
        message = _message(f"Register {NAME} {name}", record)
        self._tags.register(NAME, "HEAD", version=name, message=message, simple=True)

    def check_stage(self, stage: str) -> None:
        self._tags.config.assert_stage(stage)

    def assign(self, version: Version, stage: str, title: str, record: dict[str, Any]) -> None:
        # GTO and DVC order a stage's tags by their time alone, which Git keeps in whole seconds.
        times = [event.created_at.timestamp() for event in self._assignments if event.stage == stage]
        wait = max(times, default=0) + 1 - time.time()
        if wait > _CLOCK_SLACK_SECONDS:
            raise SiaugError(
                f"The last change to {stage} is dated {wait:.0f} s ahead of this machine's clock, "
                "so a new one would count as older. Set the clocks right, or wait."
            )
        time.sleep(max(wait + 0.02, 0))
        self._tags.assign(NAME, stage, version=version.name, message=_message(title, record), force=True)


@contextmanager
def open_history(repo: str | Path = ".") -> Iterator[History]:
    """`repo` is a folder in a workspace or in a clone of one, or a Git URL."""
    bare = Path(repo, "objects").is_dir() and Path(repo, "HEAD").is_file()  # DVC needs a clone of that
    try:
        with GitRegistry.from_url(Path(repo).resolve().as_uri() if bare else repo) as tags:
            yield History(tags)
    except (GTOException, SCMError) as error:
        raise SiaugError(f"The registry at {repo}: {error}") from None
