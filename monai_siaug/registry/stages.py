"""Moving a stage forward through the gate, and back."""

from monai_siaug.errors import SiaugError
from monai_siaug.params import Params
from monai_siaug.registry.fetch import cached_model
from monai_siaug.registry.gate import Check, run_gate
from monai_siaug.registry.history import NAME, Version, open_history


def promote(
    reference: str, stage: str, params: Params, override: str | None = None
) -> tuple[Version, list[Check]]:
    """`override` is the reason for promoting a version that fails the gate."""
    if override is not None and not override.strip():
        raise SiaugError("An override needs a reason: it is kept in the tag for whoever asks later.")
    with open_history() as history:
        history.check_stage(stage)
        version, holder = history.resolve(reference), history.holder(stage)
        if version == holder:
            raise SiaugError(f"{version.name} is in {stage} already.")
        checks = run_gate(history, version, holder, params)
        passed = all(check.passed for check in checks)
        if not passed and override is None:
            raise SiaugError(
                "\n  ".join([f"{version.name} was not promoted to {stage}:", *map(str, checks)])
                + '\nTo promote it all the same, add --override "your reason".'
            )
        record = {
            "replaces": holder and holder.name,
            "checks": [check._asdict() for check in checks],
            "override": None if passed else override,
        }
        title = f"Promote {NAME} {version.name} to {stage}{'' if passed else ', overriding the gate'}"
        history.assign(version, stage, title, record)
    return version, checks


def rollback(stage: str, reason: str | None = None) -> Version:
    """Give the stage back to the version that held it before. It needs no data and passes no gate."""
    with open_history() as history:
        line = [version for version, _ in history.line(stage)]
        if not line:
            raise SiaugError(
                f"No version is in {stage}. Stages in use: {', '.join(history.stages()) or 'none'}."
            )
        earlier = [version for version in line if version != line[-1]]
        if not earlier:
            raise SiaugError(
                f"{line[-1].name} was the first version in {stage}: there is none to go back to."
            )
        cached_model(history, earlier[-1])  # never point a stage at bytes that are gone
        record = {"rolled_back": line[-1].name, "reason": reason}
        history.assign(earlier[-1], stage, f"Roll {stage} back to {NAME} {earlier[-1].name}", record)
    return earlier[-1]
