"""From a version or a stage to bytes whose hashes are the registered ones."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, NamedTuple

from filelock import FileLock

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.registry.history import History, Version, open_history
from monai_siaug.registry.repository import NAME, Unreachable
from monai_siaug.storage.atomic import replacing
from monai_siaug.storage.hashes import file_hash, folder_hashes


@contextmanager
def committed(history: History, commit: str, path: Path, advice: str) -> Iterator[Path]:
    """A scratch copy of a file or folder as a commit has it, from Git, DVC's cache or DVC's remote."""
    # Imported here because a cached model needs no DVC, which is slow to load.
    from dvc.config import Config
    from dvc.exceptions import DvcException
    from dvc.fs import GitFileSystem
    from dvc.repo import Repo
    from dvc_data.index.index import DataIndexError
    from scmrepo.exceptions import SCMError

    repository = history.repository
    with TemporaryDirectory() as scratch:
        copy = Path(scratch) / path.name
        try:
            # Today's remote and cache, not the commit's: storage is often set up or moved afterwards.
            if repository.root:
                today = Config(str(repository.root / ".dvc"))
                today["cache"].setdefault("dir", str(repository.root / ".dvc/cache"))
            else:
                today = Config(
                    "/.dvc", fs=GitFileSystem(str(repository.scratch), rev=repository.head or commit)
                )
            today["core"]["site_cache_dir"] = str(repository.scratch / "site")
            config = {section: today[section] for section in ("core", "remote", "cache")}
            with Repo(str(repository.scratch), rev=commit, config=config) as repo:
                repo.dvcfs.get(f"/{path.as_posix()}", str(copy), recursive=True)
        except (DvcException, DataIndexError, SCMError, OSError) as error:
            raise SiaugError(
                f"DVC cannot supply {path} at commit {commit[:7]} ({error!r}). {advice}"
            ) from None
        yield copy


@contextmanager
def registered(history: History, version: Version, path: Path) -> Iterator[Path]:
    advice = (
        f"Run `dvc push --all-tags` where {version.name} was registered. If it is older than the remote, "
        "first run `dvc remote add --local --default NAME URL` there."
    )
    with committed(history, version.commit, path, advice) as copy:
        yield copy


def recorded_hashes(version: Version) -> dict[str, str]:
    if "files" not in version.record:
        raise SiaugError(
            f"{NAME}@{version.name} was not registered by `siaug registry`, so it has no hash to check."
        )
    return version.record["files"]


def _altered(version: Version) -> SiaugError:
    return SiaugError(
        f"What DVC holds for {NAME}@{version.name} does not have the registered hash, so it was not used. "
        "The copy in DVC's cache or remote is damaged or incomplete; restore it from another clone."
    )


def _cache(kind: str) -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "monai-siaug" / kind
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise SiaugError(
            f"Registered models are kept in {folder}, which this user cannot write ({error.strerror}). "
            "Set XDG_CACHE_HOME to a folder of this user's own."
        ) from None
    return folder


def cached_model(history: History, version: Version) -> Path:
    expected = recorded_hashes(version)[paths.ONNX_IN_BUNDLE.as_posix()]
    model = _cache("models") / f"{expected}.onnx"
    with FileLock(model.with_suffix(".lock")):  # shards of one nightly run start together
        if not model.is_file() or file_hash(model) != expected:
            with (
                registered(history, version, version.folder / paths.ONNX_IN_BUNDLE) as copy,
                replacing(model) as scratch,
            ):
                shutil.copyfile(copy, scratch)
                if file_hash(scratch) != expected:
                    raise _altered(version)
    return model


class Resolved(NamedTuple):
    file: Path
    version: str
    warning: str = ""  # says so if the Git remote is down, and this is only the model last known


def _from_memory(last: dict[str, Any], outage: str) -> Resolved:
    file = _cache("models") / f"{last.get('sha256')}.onnx"
    if not file.is_file() or file_hash(file) != last["sha256"]:
        raise SiaugError(outage)
    warning = f"{outage} Using {last['version']}, the model last resolved, on {last['resolved']}."
    return Resolved(file, last["version"], warning)


def resolve_model(reference: str, repo: str | Path = ".") -> Resolved:
    """The cached ONNX file of "classifier@prod" or "classifier@v1.2.0". The name is resolved every time."""
    wanted = reference.removeprefix(f"{NAME}@")
    address = repo if ":" in str(repo) else Path(repo).absolute()
    memory = _cache("resolved") / f"{hashlib.sha256(os.fsencode(f'{address} {wanted}')).hexdigest()}.json"
    last = json.loads(memory.read_bytes()) if memory.is_file() else {}
    try:
        with open_history(repo) as history:
            outage, changes = history.repository.outage, history.changes.get(wanted)
            knows_less = last and last["tag"] not in history.repository.tags
            if knows_less and (not changes or changes[-1].tag.time <= last["time"]):
                if outage:
                    raise Unreachable(outage)
                if changes:
                    raise SiaugError(
                        f"The tag {last['tag']}, which gave {wanted} to {last['version']}, has been deleted. "
                        f"Restore it, or promote a version anew. To accept the older tags, delete {memory}."
                    )
            version = history.resolve(wanted)
            file = cached_model(history, version)
    except Unreachable as error:
        return _from_memory(last, str(error))
    if outage and changes:
        return Resolved(file, version.name, f"{outage} Using {version.name}, the last that is known here.")

    tag = changes[-1].tag if changes else version.tag
    now = {"version": version.name, "sha256": file.stem, "tag": tag.name, "time": tag.time}
    with FileLock(memory.with_suffix(".lock")), replacing(memory) as scratch:
        scratch.write_text(json.dumps(now | {"resolved": str(date.today())}), encoding="utf-8")
    return Resolved(file, version.name)


def get(reference: str, target: Path, repo: str | Path = ".") -> Version:
    """Write the ONNX file to a target that ends in .onnx, and the whole bundle to any other."""
    if target.exists():
        raise SiaugError(f"{target} exists already. Remove it, or choose another name.")
    with open_history(repo) as history:
        version = history.resolve(reference)
        if history.repository.outage and not reference.endswith(version.name):
            raise SiaugError(
                f"{history.repository.outage} Name a version, such as {version.name}, not a stage."
            )
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".partial.", dir=target.parent) as folder:
            scratch = Path(folder) / target.name
            if target.suffix == ".onnx":
                shutil.copyfile(cached_model(history, version), scratch)
            else:
                with registered(history, version, version.folder) as bundle:
                    if folder_hashes(bundle) != recorded_hashes(version):
                        raise _altered(version)
                    shutil.copytree(bundle, scratch)
            scratch.rename(target)
    return version
