import shutil
import subprocess
import sys
from pathlib import Path

import gto.api
import pytest
from dvc.repo import Repo

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.registry.fetch import resolve_model
from tests.registry.workspace import MODEL, git, release


def in_prod(repo="."):
    return resolve_model("classifier@prod", repo).file.read_bytes()


def test_a_release_history_gives_the_right_bytes_here_and_in_a_clone(images, registry, tmp_path, monkeypatch):
    first = release(noise=0.2)
    assert "is now v1.0.0" in registry("promote", "v1.0.0", "prod")
    assert in_prod() == first

    worse = release(noise=3)
    with pytest.raises(
        SiaugError, match=r"FAIL  comparison: macro AUROC -0\.\d+ .* on 100 validation patients"
    ):
        registry("promote", "v1.1.0", "prod")
    assert in_prod() == first

    better = release(noise=0)
    assert "pass  comparison: macro AUROC +0." in registry("promote", "v1.2.0", "prod")
    assert in_prod() == better

    with pytest.raises(SiaugError, match="needs a reason"):
        registry("promote", "v1.1.0", "prod", "--override", " ")
    registry("promote", "v1.1.0", "prod", "--override", "Agreed with Dr Müller")
    assert in_prod() == worse
    tag = git("tag", "--list", "--format=%(contents)", "classifier#prod#3")
    assert "Agreed with Dr Müller" in tag and '"passed": false' in tag
    table = registry("list").splitlines()
    assert table[2].split()[:5] == ["v1.1.0", "prod", "0.900", "0.875", "2"]
    assert table[-1] == "v1.1.0 is in prod by override: Agreed with Dr Müller"

    for expected, name in ((better, "v1.2.0"), (first, "v1.0.0")):
        registry("rollback", "prod")
        assert in_prod() == expected
        assert [shown["version"] for shown in gto.api.show(".", "classifier#prod")] == [name]
    with pytest.raises(SiaugError, match="none to go back to"):
        registry("rollback", "prod")

    # The remote is set up after every tagged commit, as it often is.
    remote = tmp_path / "remote"
    for level in ("repo", "local"):
        with Repo() as repo, repo.config.edit(level) as config:
            config["core"]["remote"] = "shared"
            config["remote"]["shared"] = {"url": str(remote)}
    git("commit", "-am", "Add a remote")
    with Repo() as repo:
        repo.push(all_tags=True)
    pixels = next(paths.STORE.glob("*.u8")).read_bytes()
    assert pixels not in [file.read_bytes() for file in remote.rglob("*") if file.is_file()]

    Repo.get(".", MODEL.as_posix(), str(tmp_path / "plain.onnx"), rev="classifier@v1.1.0")
    assert (tmp_path / "plain.onnx").read_bytes() == worse

    git("clone", "--bare", ".", tmp_path / "hub.git")
    git("clone", tmp_path / "hub.git", tmp_path / "clone")
    shutil.rmtree(".dvc/cache")
    monkeypatch.chdir(tmp_path / "clone")
    for number, repo in enumerate([".", tmp_path / "hub.git"]):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / f"cache{number}"))
        assert in_prod(repo) == first
    registry("get", "v1.2.0", "-o", "bundle")
    assert Path("bundle/models/model.onnx").read_bytes() == better


def test_a_stage_set_by_plain_gto_is_honoured_and_marked(images, registry):
    model = release(noise=0)
    gto.api.assign(".", "classifier", "prod", version="v1.0.0")
    assert in_prod() == model
    assert "without having gone through the gate" in registry("list")
    with pytest.raises(SiaugError, match="in prod already"):
        registry("promote", "v1.0.0", "prod")
    gto.api.deregister(".", "classifier", version="v1.0.0")
    with pytest.raises(SiaugError, match="has no classifier@prod"):
        in_prod()


def test_mistaken_names_are_explained(images, registry):
    assert "No version is registered" in registry("list")
    release(noise=0)
    with pytest.raises(SiaugError, match=r"no classifier@v2\.0\.0; it has v1\.0\.0"):
        registry("promote", "v2.0.0", "prod")
    with pytest.raises(SiaugError, match="Invalid value 'in use'"):
        registry("promote", "v1.0.0", "in use")
    with pytest.raises(SiaugError, match="No version is in prod"):
        registry("rollback")
    with pytest.raises(SiaugError, match="registry at"):
        registry("list", "--repo", "no-such-folder")


def test_the_registry_needs_no_torch():
    modules = ", ".join(f"monai_siaug.registry.{name}" for name in ("register", "stages", "listing"))
    check = f"import sys, {modules}; sys.exit(bool({{'torch', 'monai', 'onnx'}} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", check], check=True)
