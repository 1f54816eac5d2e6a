import argparse

import pytest

from monai_siaug.cli.registry import add_parser
from tests.registry import workspace


@pytest.fixture
def images(tmp_path, monkeypatch):
    """Puts the test in a new workspace, with caches of its own."""
    monkeypatch.setenv("DVC_NO_ANALYTICS", "1")
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "site"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    root = tmp_path / "röntgen work"
    root.mkdir()
    monkeypatch.chdir(root)
    return workspace.create()


@pytest.fixture
def registry(capsys):
    """Runs `siaug registry ...` in this process and returns what it printed."""

    def run(*arguments):
        parser = argparse.ArgumentParser()
        add_parser(parser.add_subparsers())
        args = parser.parse_args(["registry", *map(str, arguments)])
        capsys.readouterr()
        args.run(args)
        return capsys.readouterr().out

    return run
