"""Moving a stage forward through the gate, and back."""

from typing import NamedTuple

from gto.config import CONFIG_FILE_NAME, read_registry_config
from gto.exceptions import GTOException

from monai_siaug.errors import SiaugError
from monai_siaug.params import Params
from monai_siaug.registry.fetch import cached_model
from monai_siaug.registry.gate import Check, run_gate
from monai_siaug.registry.history import History, Version
from monai_siaug.registry.repository import NAME
from monai_siaug.registry.tagging import assign, changing_history


class Moved(NamedTuple):
    version: Version
    pushed: bool
    checks: list[Check]


def _rivals(history: History, stage: str, version: Version) -> list[Version]:
    """What the gate compares with: the stage's holder, or its last one that is still registered."""
    latest = [change.version for change in history.latest(stage) if change.version]
    latest = latest or [change.version for change in history.line(stage) if change.version][-1:]
    return [rival for rival in latest if rival != version]


def promote(reference: str, stage: str, params: Params, override: str | None = None) -> Moved:
    """`override` is the reason for promoting a version that fails the gate."""
    if override is not None and not override.strip():
        raise SiaugError("An override needs a reason: it is kept in the tag for whoever asks later.")
    try:
        read_registry_config(CONFIG_FILE_NAME).assert_stage(stage)
    except GTOException as error:
        raise SiaugError(str(error)) from None
    with changing_history() as history:
        version, latest = history.resolve(reference), history.latest(stage)
        if [change.version for change in latest] == [version]:
            raise SiaugError(f"{version.name} is in {stage} already.")
        rivals = _rivals(history, stage, version)
        checks = run_gate(history, version, rivals, params)
        passed = all(check.passed for check in checks)
        if not passed and override is None:
            raise SiaugError(
                "\n  ".join([f"{version.name} was not promoted to {stage}:", *map(str, checks)])
                + '\nTo promote it all the same, add --override "your reason".'
            )
        record = {
            "replaces": rivals[-1].name if rivals else None,
            "checks": [check._asdict() for check in checks],
            "override": None if passed else override,
        }
        title = f"Promote {NAME} {version.name} to {stage}{'' if passed else ', overriding the gate'}"
        return Moved(version, assign(history, version, stage, title, record), checks)


def rollback(stage: str, reason: str | None = None) -> Moved:
    """Give the stage back to the version that held it before. It needs no data and passes no gate."""
    with changing_history() as history:
        line = [change.version for change in history.line(stage)]
        if not line:
            raise SiaugError(
                f"No version is in {stage}. Stages in use: {', '.join(sorted(history.changes)) or 'none'}."
            )
        if len(history.latest(stage)) > 1:
            history.holder(stage)  # refuses if the two disagree
        if (last := history.changes[stage][-1].tag).name not in history.repository.own:
            raise SiaugError(
                f"Nothing was rolled back, because {stage} has changed since this clone last looked: "
                f"{last.title}. To roll back from there, run this again."
            )
        earlier = [version for version in line if version and version != line[-1]]
        if not earlier:
            raise SiaugError(f"No earlier version in {stage} is registered: there is none to go back to.")
        cached_model(history, earlier[-1])  # never point a stage at bytes that are gone
        record = {"rolled_back": line[-1] and line[-1].name, "reason": reason}
        title = f"Roll {stage} back to {NAME} {earlier[-1].name}"
        return Moved(earlier[-1], assign(history, earlier[-1], stage, title, record), [])
