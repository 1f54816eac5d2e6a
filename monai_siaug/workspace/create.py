"""A new workspace: the project's own pipeline files, with a preset and the user's data in params.yaml."""

import re
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.params import Params

HERE = Path(__file__).parent
# A wheel carries the files in `template`; a checkout has them at its root.
TEMPLATE = HERE / "template" if (HERE / "template").is_dir() else HERE.parent.parent
COPIED = ("dvc.yaml", "studies/dvc.yaml", ".dvc/config", ".dvc/.gitignore", ".dvcignore", ".gitignore")
BUNDLE_FILES = ("*/LICENSE", "*/configs/*", "*/docs/*")

PAPER_VINDR_EPOCHS = 150

Source = tuple[Path, Path | None]


def create_workspace(folder: Path, sources: list[Source], preset: str | None) -> str:
    """`sources` are image folders with their label tables: first the training set, then external sites."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SiaugError(f"{folder} is not empty. Name a new folder.")
    if not shutil.which("git"):
        raise SiaugError("A workspace needs Git, which is not on PATH.")
    preset = preset or (_preset_for_this_machine() if sources else "demo")
    yaml = YAML()
    yaml.width = 4096
    document = yaml.load(TEMPLATE / paths.PARAMS)
    if preset != "demo":
        chosen = YAML(typ="safe").load(HERE / "presets.yaml")[preset]
        chosen["data"] |= {key: document["data"][key] for key in ("phantoms", "sets")}
        if not sources:
            chosen.pop("labels", None)  # the phantoms have their own findings
        _overwrite(document, Params.checked(chosen).model_dump(mode="json"))
    if sources:
        document["data"]["phantoms"] = 0
        document["data"]["sets"] = _data_sets(sources, balanced=preset == "paper")
        balanced = [name for name, entry in document["data"]["sets"].items() if entry.get("balanced")]
        document["studies"]["site_epochs"] = dict.fromkeys(balanced, PAPER_VINDR_EPOCHS)
    Params.checked(document)

    for name in template_files():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(TEMPLATE / name, folder / name)
    yaml.dump(document, folder / paths.PARAMS)
    _first_commit(folder)
    return preset


def template_files() -> list[Path]:
    bundles = [file for pattern in BUNDLE_FILES for file in (TEMPLATE / paths.BUNDLES).glob(pattern)]
    return [*map(Path, COPIED), *(file.relative_to(TEMPLATE) for file in bundles)]


def _preset_for_this_machine() -> str:
    import torch

    return "gpu" if torch.cuda.is_available() else "cpu"


def _overwrite(document: Any, values: Mapping[str, Any]) -> None:
    """Leaf by leaf, which keeps the comments."""
    for key, value in values.items():
        if key == "sets" or document[key] == value:
            continue
        if isinstance(value, Mapping) and document[key]:
            _overwrite(document[key], value)
        elif isinstance(value, list):
            document[key].clear()
            document[key].extend(value)
        else:
            document[key] = value


def _data_sets(sources: list[Source], balanced: bool) -> dict[str, dict[str, Any]]:
    sets: dict[str, dict[str, Any]] = {}
    for images, labels in sources:
        if not images.is_dir():
            raise SiaugError(f"There is no folder {images}.")
        if labels and not labels.is_file():
            raise SiaugError(f"There is no label table {labels}.")
        name = (re.sub(r"[^A-Za-z0-9]+", "-", images.resolve().name).strip("-") or "site") if sets else "main"
        sets[f"{name}-{len(sets)}" if name in sets else name] = {
            "role": "external" if sets else "train",
            "images": str(images.resolve()),
            "labels": str(labels.resolve()) if labels else None,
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
