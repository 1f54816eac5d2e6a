"""Giving the exported model a version, once it is certain that the commit describes it."""

import json
from pathlib import Path
from typing import Any

from gto.versions import SemVer

from monai_siaug import paths
from monai_siaug.deployed.model_file import ModelInfo, OnnxModel
from monai_siaug.errors import SiaugError
from monai_siaug.export.lineage import parameters, split_hashes
from monai_siaug.params import load_params
from monai_siaug.registry.fetch import committed
from monai_siaug.registry.history import History, open_history
from monai_siaug.storage.hashes import folder_hashes

_ADVICE = "Run `dvc repro`, then `git add -A && git commit`, and register again."


def _refusal(cause: str) -> SiaugError:
    return SiaugError(f"Not registered: {cause}. {_ADVICE}")


def _committed_metrics(history: History, commit: str, files: dict[str, str], info: ModelInfo) -> Any:
    """The commit's metrics, after checking that its bundle, splits and parameters are the model's."""
    with committed(history, commit, paths.CLASSIFIER, _ADVICE) as bundle:
        if folder_hashes(bundle) != files:
            raise _refusal(f"{paths.CLASSIFIER} on disk is not the one in the last commit")
    with committed(history, commit, paths.SPLITS, _ADVICE) as splits:
        if split_hashes(splits) != info.lineage.get("splits"):
            raise _refusal(f"the committed {paths.SPLITS} are not those that the model was made from")
    with committed(history, commit, paths.PARAMS, _ADVICE) as file:
        made_with = info.lineage.get("parameters", {})
        changed = [key for key, value in parameters(load_params(file)).items() if made_with.get(key) != value]
        if changed:
            raise _refusal(f"the model was made with other `{changed[0]}` settings than the committed ones")
    with committed(history, commit, paths.METRICS, _ADVICE) as file:
        metrics = json.loads(file.read_bytes())
    if metrics.get("model", {}).get("sha256") != files[paths.ONNX_IN_BUNDLE.as_posix()]:
        raise _refusal(f"the committed {paths.METRICS} describes another model")
    return metrics


def _uncommitted_recipe(history: History) -> list[str]:
    staged, unstaged, _ = history.git.status(untracked_files="no")
    changed = [*unstaged, *(name for names in staged.values() for name in names)]
    return [name for name in changed if name == "dvc.yaml" or Path(name).is_relative_to(paths.BUNDLES)]


def _next_name(history: History) -> str:
    if not history.taken_names:
        return "v1.0.0"
    return max(map(SemVer, history.taken_names)).bump_minor().version


def register(name: str | None = None) -> str:
    """Tag the last commit with `name`, or with the next minor version, and return the name."""
    if name is not None and not SemVer.is_valid(name):
        raise SiaugError(f"'{name}' is not a version. Write it like v1.2.0.")
    if not paths.CLASSIFIER.is_dir():
        raise _refusal(f"there is no {paths.CLASSIFIER} here")
    files, info = folder_hashes(paths.CLASSIFIER), OnnxModel(paths.CLASSIFIER).info
    with open_history() as history:
        if not history.root.samefile("."):
            raise SiaugError(
                f"The registry needs the workspace at the top of its Git repository, {history.root}."
            )
        if history.git.no_commits:
            raise _refusal("nothing is committed yet")
        if edited := _uncommitted_recipe(history):
            raise _refusal(f"{edited[0]} has changes that are not committed")
        commit = history.git.get_rev()
        metrics = _committed_metrics(history, commit, files, info)
        for version in history.versions.values():
            if version.record.get("files") == files:
                raise SiaugError(f"This model is registered already, as {version.name}.")
        name = name or _next_name(history)
        record = {
            "commit": commit,
            "candidate": info.candidate,
            "labels": info.labels,
            "validation_auroc": info.validation_auroc,
            "test_auroc": metrics["test"]["macro_auroc"],
            "parity_error": info.parity_error,
            "lineage": info.lineage,
            "files": files,
        }
        history.register(name, record)
    return name
