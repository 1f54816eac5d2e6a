"""A new workspace: the project's own pipeline files, with a preset and the user's data in params.yaml."""

import math
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.params import Params
from monai_siaug.params.encoders import GREY_RESNETS
from monai_siaug.workspace.template import TEMPLATE, preset_changes, template_files

PAPER_VINDR_EPOCHS = 150
USUAL_MINUTES = 45


@dataclass(frozen=True)
class Site:
    images: Path
    tables: dict[str, list[Path]]  # by the key of params.yaml: labels, reports or weak_labels


@dataclass(frozen=True)
class Wishes:
    preset: str | None = None
    encoders: Sequence[str] = ()
    pretrain: bool = True
    minutes: float | None = None
    labels: Mapping[str, Any] = field(default_factory=dict)  # keys of that section


def create_workspace(folder: Path, sites: list[Site], wishes: Wishes) -> str:
    """The first of `sites` is for training, and the others are external. Returns what to tell the user."""
    preset = wishes.preset
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SiaugError(f"{folder} is not empty. Name a new folder.")
    if not shutil.which("git"):
        raise SiaugError("A workspace needs Git, which is not on PATH.")
    if preset in ("gpu", "paper") or (sites and not preset):
        suitable = _preset_for_this_machine()
        preset = preset or suitable
    preset = preset or "demo"
    yaml = YAML()
    yaml.width = 4096
    document = yaml.load(TEMPLATE / paths.PARAMS)
    if preset != "demo":
        chosen = preset_changes(preset)
        chosen["data"] |= {key: document["data"][key] for key in ("phantoms", "sets")}
        if not sites:
            chosen.pop("labels", None)  # the phantoms have their own findings
        _overwrite(document, Params.checked(chosen).model_dump(mode="json"))
    if sites:
        document["data"]["phantoms"] = 0
        document["data"]["sets"] = _data_sets(sites, balanced=preset == "paper")
        balanced = [name for name, entry in document["data"]["sets"].items() if entry.get("balanced")]
        document["studies"]["site_epochs"] = dict.fromkeys(balanced, PAPER_VINDR_EPOCHS)
    document["labels"].update(wishes.labels)
    if wishes.encoders:
        _use_encoders(document, wishes.encoders)
    if not wishes.pretrain:
        document["pretrain"]["methods"].clear()
    params, told = Params.checked(document), f"Made a workspace with the {preset} preset."
    if sites and (wishes.minutes or preset in ("cpu", "gpu")):
        told += " " + _fit_to_time(document, params, wishes.minutes or USUAL_MINUTES)

    for name, text in template_files().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    yaml.dump(document, folder / paths.PARAMS)
    _first_commit(folder)
    return told


def _fit_to_time(document: Any, params: Params, minutes: float) -> str:
    """The epochs go into params.yaml as numbers, so the run does not depend on this measurement again."""
    from monai_siaug.training.hardware import prepare_process
    from monai_siaug.workspace.budget import estimate_minutes, workload
    from monai_siaug.workspace.shortening import fit
    from monai_siaug.workspace.speeds import Speeds

    work = workload(params)
    print(f"Found {work.images:,} images. Timing this machine.", file=sys.stderr)
    speeds = Speeds(params, prepare_process(params.runtime))
    _overwrite(document, changes := fit(params, work, speeds, minutes))
    estimate = estimate_minutes(fitted := params.changed(**changes), work, speeds)
    told = f"The run should take about {estimate:.0f} minutes on this machine."
    if dropped := len(params.candidates()) - len(fitted.candidates()):
        baselines = sum(each.recipe == "baseline" for each in params.candidates())
        told += f" It leaves out {dropped} of {baselines} supervised baselines."
    if estimate > minutes:
        return f"{told} That is with one epoch of everything, and {minutes:g} minutes are too few for it."
    if changes:
        full = estimate_minutes(params, work, speeds)
        told += " Training was cut to fit, which costs accuracy; "
        told += f"--minutes {math.ceil(full)} would keep all of it."
    return told


def _use_encoders(document: Any, encoders: Sequence[str]) -> None:
    """Whoever names trained weights means to start from them, whatever the preset does."""
    names = [
        str(Path(name).expanduser().resolve()) if Path(name).expanduser().exists() else name
        for name in encoders
    ]
    document["model"]["encoder"] = names if len(names) > 1 else names[0]
    if any(name not in GREY_RESNETS and not re.fullmatch(r"timm:\w+", name) for name in names):
        _overwrite(document, {"pretrain": {"start": "imagenet"}})
        _overwrite(document, {"finetune": {"baselines": ["imagenet"], "learning_rate": None}})


def _preset_for_this_machine() -> str:
    import torch

    from monai_siaug.training.gpu_support import gpu_problem

    if problem := gpu_problem():
        raise SiaugError(f"{problem} To train on the processor instead, add --preset cpu.")
    return "gpu" if torch.cuda.is_available() else "cpu"


def _overwrite(document: Any, values: Mapping[str, Any]) -> None:
    """Leaf by leaf, which keeps the comments."""
    for key, value in values.items():
        if key == "sets" or document.get(key) == value:
            continue
        if isinstance(value, Mapping) and document.get(key):
            _overwrite(document[key], value)
        elif isinstance(value, list) and isinstance(document.get(key), list):
            document[key].clear()
            document[key].extend(value)
        else:
            document[key] = value


def _data_sets(sites: list[Site], balanced: bool) -> dict[str, dict[str, Any]]:
    sets: dict[str, dict[str, Any]] = {}
    for site in sites:
        images = site.images
        if not images.is_dir():
            raise SiaugError(f"There is no folder {images}.")
        tables = {}
        for key, files in site.tables.items():
            if missing := [file for file in files if not file.is_file()]:
                raise SiaugError(f"There is no table {missing[0]}.")
            if names := [str(file.resolve()) for file in files]:
                tables[key] = names if len(names) > 1 else names[0]
        name = (re.sub(r"[^A-Za-z0-9]+", "-", images.resolve().name).strip("-") or "site") if sets else "main"
        sets[f"{name}-{len(sets)}" if name in sets else name] = {
            "role": "external" if sets else "train",
            "images": str(images.resolve()),
            "labels": None,
            **tables,
            **({"balanced": True} if balanced and "vindr" in str(images).lower() else {}),
        }
    return sets


def _first_commit(folder: Path) -> None:
    """`dvc exp run` and the registry need a commit, even where Git has not been told a name yet."""

    def git(*arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)

    git("init")
    git("add", "--all")
    named = git("var", "GIT_COMMITTER_IDENT").returncode == 0
    identity = () if named else ("-c", "user.name=siaug", "-c", "user.email=siaug@localhost")
    if (commit := git(*identity, "commit", "--message", "Start a monai-siaug workspace")).returncode:
        raise SiaugError(f"{folder} is ready, but Git could not commit it: {commit.stderr.strip()}")
