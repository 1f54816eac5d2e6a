"""`siaug upgrade`: new copies of the pipeline files, with the user's edits. Results are left as they are."""

import hashlib
import subprocess
from pathlib import Path

from ruamel.yaml import YAML

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.ingest.old_cache import clear_old_cache
from monai_siaug.labels.names import label_names
from monai_siaug.labels.spelling import Speller
from monai_siaug.params import load_params
from monai_siaug.storage.atomic import replacing
from monai_siaug.storage.parquet import read_parquet
from monai_siaug.workspace.merging import Conflict, merged
from monai_siaug.workspace.template import FORMAT, HERE, PIPELINE, template_files, workspace_format

KEPT_SUFFIX = ".before-upgrade"


def _git(*arguments: str) -> str | None:
    done = subprocess.run(["git", *arguments], capture_output=True, encoding="utf-8")
    return None if done.returncode else done.stdout


def _object_id(text: str) -> str:
    content = text.encode()
    return hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()


def _upgraded(name: Path, released_id: str | None, new: str) -> str:
    if not name.exists():
        return new
    users = name.read_text("utf-8")
    if users == new or _object_id(users) == released_id:
        return new
    if _object_id(new) == released_id:
        return users
    # The workspace's first commit holds the file as it was copied.
    if (old := _git("cat-file", "blob", released_id or "")) is None:
        raise Conflict("Git does not hold the original")
    return merged(name, old, users, new)


def _keep_own_findings() -> list[str]:
    """Format 1 took any column of yes and no for a label. Now a name that we do not know must be listed."""
    speller = Speller(load_params().labels)
    names = {name for file in paths.SPLITS.rglob("*.parquet") for name in label_names(read_parquet(file)[0])}
    if not (own := sorted(name for name in names if not speller.knows(name))):
        return []
    yaml = YAML()
    yaml.width = 4096
    document = yaml.load(paths.PARAMS)
    document.setdefault("labels", {}).setdefault("findings", []).extend(own)
    with replacing(paths.PARAMS) as scratch:
        yaml.dump(document, scratch)
    return [f"Added your labels {', '.join(own)} to labels.findings. Remove any that is no finding."]


def upgrade(take_new: bool = False) -> list[str]:
    """Returns what to tell the user. With `take_new`, a file whose edits clash is set aside and replaced."""
    load_params()
    if (found := workspace_format()) == FORMAT:
        return ["This workspace is up to date."]
    released = YAML(typ="safe").load(HERE / "released.yaml")[found]
    template = template_files()
    texts, conflicts = {}, {}
    for name, new in template.items():
        try:
            texts[name] = _upgraded(name, released.get(name.as_posix()), new)
        except Conflict as conflict:
            texts[name], conflicts[name] = new, conflict
    if conflicts and not take_new:
        raise SiaugError(
            "Nothing was changed, because these edits of yours clash with the new release:"
            + "".join(f"\n  {name}: {conflict}" for name, conflict in conflicts.items())
            + f"\n`siaug upgrade --take-new` keeps your versions as *{KEPT_SUFFIX}, for you to edit again."
        )

    told = [f"Kept your edits of {name}." for name, text in texts.items() if text != template[name]]
    told += _keep_own_findings()
    if freed := clear_old_cache():
        told.append(f"Removed {freed / 1e6:,.1f} MB of copied pictures and ids from DVC's cache.")
    # dvc.yaml states the format, so it goes last: an upgrade that was cut short can be run again.
    for name in sorted(texts, key=PIPELINE.__eq__):
        if name in conflicts:
            told.append(f"Your {name} is now {name.rename(f'{name}{KEPT_SUFFIX}')}.")
        with replacing(name) as scratch:
            scratch.write_text(texts[name], "utf-8")
    if tracked := (_git("ls-files", "--cached", "--ignored", "--exclude-standard") or "").splitlines():
        told.append(
            f"Git already holds {len(tracked):,} files that .gitignore does not list, such as {tracked[0]}. "
            "Check them for patient data: `git ls-files -ci --exclude-standard` names them all."
        )
    return [*told, "Upgraded. Commit the changes. Your models stay as they are until the next `dvc repro`."]
