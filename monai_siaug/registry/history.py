"""Versions and stages, as GTO's Git tags tell them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from gto.constants import Action
from gto.tag import parse_name

from monai_siaug import paths
from monai_siaug.errors import SiaugError, refuse_newer
from monai_siaug.registry.repository import NAME, Repository, Tag, open_repository

FORMAT = 2  # only a calibrated version needs it; a reader of format 1 ignores the other new keys


@dataclass(frozen=True)
class Version:
    name: str
    tag: Tag
    record: dict[str, Any]  # empty when GTO made the tag without us

    @property
    def commit(self) -> str:
        return self.tag.commit

    @property
    def folder(self) -> Path:
        return Path(self.record.get("folder", paths.CLASSIFIER))


class Change(NamedTuple):
    """A promotion, a rollback, or GTO's `unassign`."""

    tag: Tag
    version: Version | None  # None if it empties the stage, or its version is no longer registered
    record: dict[str, Any]


def message(title: str, record: dict[str, Any]) -> str:
    return f"{title}\n\n{json.dumps({'format': 1, **record}, indent=1, ensure_ascii=False)}\n"


def _record(tag: Tag) -> dict[str, Any]:
    try:
        record, _ = json.JSONDecoder().raw_decode(tag.body)  # a signature may follow
        refuse_newer(f"The tag {tag.name}", record["format"], FORMAT)
    except ValueError, TypeError, KeyError:
        return {}
    return record


class History:
    """The registry as it stood when it was opened."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        events = [(tag, name) for tag in repository.tags.values() if (name := parse_name(tag.name, False))]
        events.sort(key=lambda event: (event[0].time, event[1].get("counter", 0), event[0].name))
        self.taken_names = [name["version"] for _, name in events if "version" in name]
        self.versions: dict[str, Version] = {}
        for tag, name in events:
            if name.get("action") == Action.REGISTER:
                self.versions[name["version"]] = Version(name["version"], tag, _record(tag))
            elif name.get("action") == Action.DEREGISTER:
                self.versions.pop(name["version"], None)
        if any(
            name.get("action") == Action.DEPRECATE and tag.time == events[-1][0].time for tag, name in events
        ):
            self.versions.clear()

        at_commit = {version.commit: version for version in self.versions.values()}
        self.changes: dict[str, list[Change]] = {}
        for tag, name in events:
            if "stage" in name:
                changes, assigns = self.changes.setdefault(name["stage"], []), name["action"] == Action.ASSIGN
                if assigns or not changes or changes[-1].tag.commit == tag.commit:
                    version = at_commit.get(tag.commit) if assigns else None
                    changes.append(Change(tag, version, _record(tag)))

    def line(self, stage: str) -> list[Change]:
        """The promotions to a stage that were not rolled back. The last one is in force."""
        line: list[Change] = []
        for change in self.changes.get(stage, []):
            if "rolled_back" in change.record and any(held.version == change.version for held in line):
                while line[-1].version != change.version:
                    line.pop()
            else:
                line.append(change)
        return line

    def latest(self, stage: str) -> list[Change]:
        """The changes that no later one knew of: one, unless two clones changed the stage side by side."""
        latest: list[Change] = []
        for change in self.changes.get(stage, []):
            known = change.record.get("after")  # tags from GTO or release 0.1.0 have only their time
            latest = [each for each in latest if known is not None and each.tag.name not in known] + [change]
        return latest

    def holder(self, stage: str) -> Version:
        latest = self.latest(stage)
        if len({change.version and change.version.name for change in latest}) > 1:
            raise SiaugError(
                f"{stage} was changed by {' and by '.join(change.tag.name for change in latest)}, and the "
                f"later did not know of the earlier. Settle it with `siaug registry promote VERSION {stage}`."
            )
        if (version := latest[-1].version) is None:
            raise SiaugError(
                f"The registry has no {NAME}@{stage}: its last tag, {latest[-1].tag.name}, names no version "
                "that is still registered. Restore that version's tag, or use `siaug registry promote` or "
                "`siaug registry rollback`."
            )
        return version

    def resolve(self, reference: str) -> Version:
        """A version or a stage, with or without `classifier@` before it."""
        wanted = reference.removeprefix(f"{NAME}@")
        if wanted in self.versions:
            return self.versions[wanted]
        if self.changes.get(wanted):
            return self.holder(wanted)
        known = ", ".join([*self.versions, *sorted(self.changes)]) or "nothing"
        raise SiaugError(
            f"The registry has no {NAME}@{wanted}; it has {known}. {self.repository.outage}".strip()
        )


@contextmanager
def open_history(repo: str | Path = ".") -> Iterator[History]:
    with open_repository(repo) as repository:
        yield History(repository)
