"""The pipeline files that a workspace holds its own copies of, and the format of those copies."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from monai_siaug import paths
from monai_siaug.errors import SiaugError, refuse_newer

FORMAT = 2
HERE = Path(__file__).parent
# A wheel carries the files in `template`; a checkout has them at its root.
TEMPLATE = HERE / "template" if (HERE / "template").is_dir() else HERE.parent.parent
PIPELINE = Path("dvc.yaml")
_COPIED = ("dvc.yaml", "studies/dvc.yaml", ".dvc/config", ".dvc/.gitignore", ".dvcignore", ".gitignore")
_BUNDLE_FILES = ("*/LICENSE", "*/configs/*", "*/docs/*")
_PROJECT_ONLY = "\n# The rest is for monai-siaug's own repository"


def preset_changes(name: str) -> dict[str, Any]:
    return YAML(typ="safe").load(HERE / "presets.yaml")[name]


def template_files() -> dict[Path, str]:
    bundles = [file for pattern in _BUNDLE_FILES for file in (TEMPLATE / paths.BUNDLES).glob(pattern)]
    names = [*map(Path, _COPIED), *(file.relative_to(TEMPLATE) for file in bundles)]
    return {name: (TEMPLATE / name).read_text("utf-8").partition(_PROJECT_ONLY)[0] for name in names}


def workspace_format() -> int:
    """Format 1 did not state itself. A folder without a pipeline has no old copies to bring up to date."""
    if not PIPELINE.is_file():
        return FORMAT
    try:
        variables = (YAML(typ="safe").load(PIPELINE) or {}).get("vars", [])
    except YAMLError as error:
        raise SiaugError(f"{PIPELINE} is not valid YAML: {error}") from None
    stated = (
        each["workspace_format"]
        for each in variables
        if isinstance(each, dict) and "workspace_format" in each
    )
    found = next(stated, 1)
    refuse_newer("This workspace", found, FORMAT)
    return found


def refuse_other_format() -> None:
    if workspace_format() < FORMAT:
        raise SiaugError(
            "This workspace was made by an earlier release. "
            "Run `siaug upgrade`, which keeps your edits and results."
        )
