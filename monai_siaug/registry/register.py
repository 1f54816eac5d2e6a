"""Giving the exported model a version, once it is certain that the commit describes it."""

import json
import shutil
from pathlib import Path
from typing import Any

from gto.versions import SemVer

from monai_siaug import paths
from monai_siaug.deployed.model_file import ModelInfo, OnnxModel
from monai_siaug.errors import SiaugError
from monai_siaug.export.lineage import parameters
from monai_siaug.params import load_params
from monai_siaug.registry.fetch import committed
from monai_siaug.registry.history import FORMAT, History
from monai_siaug.registry.repository import NAME, git
from monai_siaug.registry.tagging import HERE, add_tag, changing_history
from monai_siaug.report.exposure import split_hashes
from monai_siaug.storage.atomic import replacing
from monai_siaug.storage.hashes import file_hash, folder_hashes

CALIBRATED = Path("calibrated")  # laid out as a bundle, so that it is fetched like one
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
        if changed and info.format > 1:  # release 0.1.0 recorded other keys
            raise _refusal(f"the model was made with other `{changed[0]}` settings than the committed ones")
    with committed(history, commit, paths.METRICS, _ADVICE) as file:
        metrics = json.loads(file.read_bytes())
    if metrics.get("model", {}).get("sha256") != files[paths.ONNX_IN_BUNDLE.as_posix()]:
        raise _refusal(f"the committed {paths.METRICS} describes another model")
    return metrics


def _next_name(history: History) -> str:
    if not history.taken_names:
        return "v1.0.0"
    return max(map(SemVer, history.taken_names)).bump_minor().version


def _last_commit() -> str:
    return git(HERE, "rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--").strip()


def _refuse_twice(history: History, files: dict[str, str]) -> None:
    for version in history.versions.values():
        if version.record.get("files") == files:
            raise SiaugError(f"This model is registered already, as {version.name}.")


def _record(info: ModelInfo, files: dict[str, str]) -> dict[str, Any]:
    facts = ["candidate", "labels", "validation_auroc", "mined_reference", "parity_error", "lineage"]
    return {name: getattr(info, name) for name in facts} | {"files": files}


def _exported(history: History) -> tuple[str, dict[str, Any]]:
    if not paths.CLASSIFIER.is_dir():
        raise _refusal(f"there is no {paths.CLASSIFIER} here")
    files, info = folder_hashes(paths.CLASSIFIER), OnnxModel(paths.CLASSIFIER).info
    if not (commit := _last_commit()):
        raise _refusal("nothing is committed yet")
    if edited := git(HERE, "diff", "--name-only", "HEAD", "--", "dvc.yaml", str(paths.BUNDLES)):
        raise _refusal(f"{edited.splitlines()[0]} has changes that are not committed")
    test_auroc = _committed_metrics(history, commit, files, info)["test"]["macro_auroc"]
    _refuse_twice(history, files)
    if same := [version.name for version in history.versions.values() if version.commit == commit]:
        raise SiaugError(f"The last commit is registered already, as {same[0]}.")
    return commit, _record(info, files) | {"test_auroc": test_auroc}


def _calibrated(history: History, file: Path) -> tuple[str, dict[str, Any]]:
    """Hand the file to DVC in a commit of its own, which takes nothing else along."""
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    model = OnnxModel(file)
    if "calibration" not in model.info.lineage:
        raise SiaugError(
            f"`siaug calibrate` did not make {file}. Register an exported model without --model."
        )
    files = {paths.ONNX_IN_BUNDLE.as_posix(): file_hash(model.path)}
    _refuse_twice(history, files)
    if folder_hashes(CALIBRATED).keys() - files.keys():
        raise SiaugError(f"The registry needs the folder {CALIBRATED} for itself. Move your files out of it.")
    with replacing(CALIBRATED / paths.ONNX_IN_BUNDLE) as scratch:
        shutil.copyfile(model.path, scratch)
    try:
        with Repo() as repo:
            repo.scm_context.quiet = True
            repo.add(str(CALIBRATED))
    except DvcException as error:
        raise SiaugError(
            f"DVC cannot track {CALIBRATED} ({error}). `siaug upgrade` renews .gitignore."
        ) from None
    git(HERE, "add", f"{CALIBRATED}.dvc")
    git(HERE, "commit", "--allow-empty", "--message", "Add a calibrated model", "--", f"{CALIBRATED}.dvc")
    return _last_commit(), _record(model.info, files) | {"format": FORMAT, "folder": str(CALIBRATED)}


def register(name: str | None = None, calibrated: Path | None = None) -> str:
    """Give the exported model, or a file from `siaug calibrate`, `name` or the next minor version."""
    if name is not None and not SemVer.is_valid(name):
        raise SiaugError(f"'{name}' is not a version. Write it like v1.2.0.")
    with changing_history() as history:
        if (root := history.repository.root) is None or not root.samefile(HERE):
            raise SiaugError(f"The registry needs the workspace at the top of its Git repository, {root}.")
        if name in history.taken_names:
            raise SiaugError(f"The name {name} is taken already.")
        name = name or _next_name(history)
        commit, record = _calibrated(history, calibrated) if calibrated else _exported(history)
        add_tag(f"{NAME}@{name}", commit, f"Register {NAME} {name}", {"commit": commit} | record)
    return name
