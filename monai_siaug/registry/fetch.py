"""From a version or a stage to bytes whose hashes are the registered ones."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.registry.history import NAME, History, Version, open_history
from monai_siaug.storage.atomic import replacing
from monai_siaug.storage.hashes import file_hash, folder_hashes


@contextmanager
def committed(history: History, commit: str, path: Path, advice: str) -> Iterator[Path]:
    """A scratch copy of a file or folder as a commit has it, from Git, DVC's cache or DVC's remote."""
    # Imported here because a cached model needs no DVC, which is slow to load.
    from dvc.config import Config
    from dvc.exceptions import DvcException
    from dvc.repo import Repo
    from dvc_data.index.index import DataIndexError

    with TemporaryDirectory() as scratch:
        copy = Path(scratch) / path.name
        try:
            # Today's remote and cache, not the commit's: storage is often set up or moved afterwards.
            today = Config(str(history.root / ".dvc"))
            config = {section: today[section] for section in ("core", "remote", "cache")}
            with Repo(str(history.root), rev=commit, config=config) as repo:
                repo.dvcfs.get(f"/{path.as_posix()}", str(copy), recursive=True)
        except (DvcException, DataIndexError, OSError) as error:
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


def cached_model(history: History, version: Version) -> Path:
    expected = recorded_hashes(version)[paths.ONNX_IN_BUNDLE.as_posix()]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "monai-siaug" / "models"
    cache.mkdir(parents=True, exist_ok=True)
    model = cache / f"{expected}.onnx"
    with FileLock(model.with_suffix(".lock")):  # shards of one nightly run start together
        if not model.is_file() or file_hash(model) != expected:
            with (
                registered(history, version, paths.CLASSIFIER / paths.ONNX_IN_BUNDLE) as copy,
                replacing(model) as scratch,
            ):
                shutil.copyfile(copy, scratch)
                if file_hash(scratch) != expected:
                    raise _altered(version)
    return model


def fetch_model(reference: str, repo: str | Path = ".") -> Path:
    """The cached ONNX file of "classifier@prod" or "classifier@v1.2.0". The name is resolved every time."""
    with open_history(repo) as history:
        return cached_model(history, history.resolve(reference))


def get(reference: str, target: Path, repo: str | Path = ".") -> Version:
    """Write the ONNX file to a target that ends in .onnx, and the whole bundle to any other."""
    if target.exists():
        raise SiaugError(f"{target} exists already. Remove it, or choose another name.")
    with open_history(repo) as history:
        version = history.resolve(reference)
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".partial.", dir=target.parent) as folder:
            scratch = Path(folder) / target.name
            if target.suffix == ".onnx":
                shutil.copyfile(cached_model(history, version), scratch)
            else:
                with registered(history, version, paths.CLASSIFIER) as bundle:
                    if folder_hashes(bundle) != recorded_hashes(version):
                        raise _altered(version)
                    shutil.copytree(bundle, scratch)
            scratch.rename(target)
    return version
