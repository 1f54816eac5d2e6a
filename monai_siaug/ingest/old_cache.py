"""Removing the pictures and ids that release 0.1.0 left in DVC's cache, out of erasure's reach."""

import json
from pathlib import Path

from ruamel.yaml import YAML

from monai_siaug import paths
from monai_siaug.ingest.store import INDEX
from monai_siaug.storage.presence import is_there

# They hold pixels or file names, and are no longer cached.
_FILES = ["data/manifest.csv", "data/contact-sheet.png", "reports/report.html"]


def clear_old_cache() -> int:
    """Deletes every cached version of the store and of those files. Returns the bytes freed."""
    from dvc.repo import Repo

    with Repo() as repo, repo.lock:
        for output in [str(paths.STORE), *_FILES]:
            if is_there(Path(output)):
                repo.unprotect(output)  # it may be a link into the cache
        objects, runs = Path(repo.cache.local.path), Path(repo.stage_cache.cache_dir)
        hashes = _recorded_files([*runs.glob("*/*/*"), *Path().glob("dvc.lock")])
        # No record names the store's earlier versions, but each has a list of its files.
        for listing in objects.glob("*/*.dir"):
            entries = {entry["relpath"]: entry["md5"] for entry in json.loads(listing.read_bytes())}
            if INDEX in entries and all(name == INDEX or name.startswith("pixels-") for name in entries):
                hashes += [*entries.values(), listing.parent.name + listing.name]
        freed = 0
        for md5 in hashes:
            if (file := objects / md5[:2] / md5[2:]).is_file():
                freed += file.stat().st_size
                file.unlink()
        return freed


def _recorded_files(records: list[Path]) -> list[str]:
    loaded = [YAML(typ="safe").load(record) or {} for record in records]
    stages = [stage for record in loaded for stage in record.get("stages", {"": record}).values()]
    return [out["md5"] for stage in stages for out in stage.get("outs", []) if out["path"] in _FILES]
