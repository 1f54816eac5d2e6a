"""A hash of the code that each stage runs, which DVC can depend on wherever the package is installed.

The code is found by following imports from the stage's module or from its bundle's `_target_` names.
Comments, docstrings and layout are not part of it.
"""

import ast
import hashlib
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from ruamel.yaml import YAML

from monai_siaug import paths

PACKAGE = Path(__file__).parent.parent
# Where each stage starts: modules of this package, and bundles of the workspace.
ENTRY_POINTS = {
    "ingest": (["ingest.stage"], []),
    "split": (["splits.stage"], []),
    "pretrain": ([], ["pretrain"]),
    "probe": ([], ["probe"]),
    "finetune": ([], ["finetune"]),
    "train": (["training.jobs"], ["probe", "finetune"]),
    "evaluate": (["selection.compare"], []),
    "export": (["export.stage"], []),
    "report": (["report.stage"], []),
    "study": (["studies.runner"], ["pretrain", "probe", "finetune"]),
}
_DOTTED_NAME = re.compile(rf"\b{PACKAGE.name}(?:\.\w+)+")


def _files_named(name: str) -> list[Path]:
    """The module in a dotted name, and the packages on the way to it."""
    parts = name.split(".")[1:]
    stems = [PACKAGE.joinpath(*parts[:depth]) for depth in range(1, len(parts) + 1)]
    files = [file for stem in stems for file in (stem.with_suffix(".py"), stem / "__init__.py")]
    return [file for file in files if file.is_file()]


@cache
def _parsed(file: Path) -> tuple[str, list[Path]]:
    """A module's code without its comments, and the modules of ours that it imports or names."""
    tree, names = ast.parse(file.read_bytes()), []
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and _DOTTED_NAME.match(f"{node.module}.name"):
            names += [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            del node.body[0]
    code = ast.unparse(tree)
    needed = [file for name in names + _DOTTED_NAME.findall(code) for file in _files_named(name)]
    if file.name == "__init__.py" and "Catalogue(" in code:  # it imports its modules by name
        needed += file.parent.glob("*.py")
    return code, needed


def modules_behind(names: Iterable[str]) -> list[Path]:
    found: set[Path] = set()
    waiting = [file for name in names for file in _files_named(name)]
    while waiting:
        if (file := waiting.pop()) not in found:
            found.add(file)
            waiting += _parsed(file)[1]
    return sorted(found)


def code_hash(stage: str) -> str:
    modules, bundles = ENTRY_POINTS[stage]
    configs = [file for bundle in bundles for file in sorted((paths.BUNDLES / bundle).glob("configs/*.yaml"))]
    wiring = repr([YAML(typ="safe").load(file) for file in configs])
    files = modules_behind([*(f"{PACKAGE.name}.{name}" for name in modules), *_DOTTED_NAME.findall(wiring)])
    digest = hashlib.sha256("\0".join([wiring, *(_parsed(file)[0] for file in files)]).encode())
    for template in sorted({each for file in files for each in file.parent.glob("templates/*")}):
        digest.update(template.read_bytes())
    return digest.hexdigest()


def write_code_hashes() -> None:
    paths.CODE.mkdir(parents=True, exist_ok=True)
    for stage in ENTRY_POINTS:
        (paths.CODE / stage).write_text(code_hash(stage))
