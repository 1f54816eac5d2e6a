"""Folders in which each module is one choice, so that a new file is all that a new choice needs."""

import pkgutil
from importlib import import_module
from pathlib import Path
from types import ModuleType


class Catalogue:
    """The modules directly inside a package. Listing them imports none, so it needs no torch."""

    def __init__(self, package: str) -> None:
        self.package = package
        folder = Path(__file__).parents[1].joinpath(*package.split("."))
        self.names = [module.name for module in pkgutil.iter_modules([str(folder)]) if not module.ispkg]

    def __getitem__(self, name: str) -> ModuleType:
        return import_module(f"{self.package}.{name}")
