"""When, where and with what a page was made. It names a machine, so it never goes into Git."""

import platform
import subprocess
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

from monai_siaug.deployed.model_file import OnnxModel, onnxruntime
from monai_siaug.storage.hashes import file_hash


def _git(*arguments: str) -> str:
    """Empty outside a repository."""
    try:
        return subprocess.run(["git", *arguments], capture_output=True).stdout.decode(errors="replace")
    except FileNotFoundError:
        return ""


def registered_as(model: OnnxModel) -> str | None:
    """The version in this workspace's registry whose tag has the file's hash."""
    tags, sha256 = _git("tag", "--list", "classifier@v*", "--format=%(tag) %(body)%00"), file_hash(model.path)
    found = [tag.split()[0] for tag in tags.split("\0") if f'.onnx": "{sha256}"' in tag]
    return found[0].partition("@")[2] if found else None


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


def provenance(model: OnnxModel, registered: str | None) -> dict[str, str]:
    commit = _git("describe", "--always", "--exclude=*", "--dirty=, with changes since").strip()
    ours = version("monai-siaug")
    device = "the GPU" if "CUDAExecutionProvider" in model.session.get_providers() else "the CPU"
    return {
        "Registry version": f"classifier@{registered}" if registered else "not registered when this was made",
        "Made": now().replace("T", " "),
        "Where": f"{platform.node()}, in {Path.cwd()}" + f" (Git commit {commit})" * bool(commit),
        "Software": f"monai-siaug {ours}, ONNX Runtime {onnxruntime.__version__} on {device}",
    }
