"""Clones, a server and a service user: each gets the right model or a refusal."""

import os
import shutil
import subprocess
import sys
import threading
from contextlib import chdir
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from dvc.repo import Repo

from monai_siaug.errors import SiaugError
from monai_siaug.registry import stages
from monai_siaug.registry.fetch import resolve_model
from tests.registry import workspace
from tests.registry.workspace import git, release


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """A workspace whose three versions, with v1.0.0 and then v1.1.0 in prod, are all pushed."""
    home = tmp_path_factory.mktemp("template")
    (home / "work").mkdir()
    with pytest.MonkeyPatch.context() as patch, chdir(home / "work"):
        patch.setenv("DVC_SITE_CACHE_DIR", str(home / "site"))
        patch.setenv("XDG_CACHE_HOME", str(home / "old cache"))
        workspace.create()
        with Repo() as repo, repo.config.edit() as config:
            config["core"]["remote"] = "shared"
            config["remote"]["shared"] = {"url": str(home / "storage")}
        for noise in (0.2, 0.1, 0):
            release(noise)
        for version in ("v1.0.0", "v1.1.0"):
            promote(version)
        with Repo() as repo:
            repo.push(all_tags=True)
        git("clone", "--bare", ".", "../hub.git")
        git("remote", "add", "origin", "../hub.git")
    return home


@pytest.fixture
def hub(template, tmp_path, monkeypatch):
    """Puts the test in a copy of that workspace, and returns its server."""
    for name in ("work", "hub.git"):
        shutil.copytree(template / name, tmp_path / name)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "hub.git"


def promote(version):
    return stages.promote(version, "prod", workspace.load_params(), override="A trial")


def clone(hub, *options):
    identity = ["-c", "user.name=Other", "-c", "user.email=other@example.org"]
    git("clone", *identity, *options, hub.as_uri(), hub.with_name("clone"))
    return hub.with_name("clone")


def prod(repo="."):
    resolved = resolve_model("classifier@prod", repo)
    assert not resolved.warning
    return resolved.version


def test_a_shallow_clone_learns_of_a_rollback_or_refuses(hub):
    shallow = clone(hub, "--depth=2")
    stages.rollback("prod")
    git("push", "--follow-tags", "origin", "main")
    git("-C", shallow, "pull")
    assert "classifier#prod#3" not in git("-C", shallow, "tag")
    git("-C", shallow, "remote", "remove", "origin")
    with pytest.raises(SiaugError, match=r"shallow clone.*--unshallow"):
        prod(shallow)
    git("-C", shallow, "remote", "add", "origin", hub.as_uri())
    assert prod(shallow) == "v1.0.0"


def test_deleting_tags_never_brings_an_older_version_back(hub):
    git("remote", "remove", "origin")
    git("tag", "-d", "classifier#prod#2")
    assert prod() == "v1.1.0"
    git("tag", "-d", "classifier@v1.1.0")
    with pytest.raises(SiaugError, match="names no version that is still registered"):
        prod()
    stages.rollback("prod")
    assert prod() == "v1.0.0"

    assert prod(hub) == "v1.1.0"
    git("-C", hub, "tag", "-d", "classifier#prod#2", "classifier@v1.1.0")
    with pytest.raises(SiaugError, match=r"classifier#prod#2, which gave prod to v1\.1\.0, has been deleted"):
        prod(hub)


def test_a_stale_clone_is_told_before_it_rolls_back_and_then_reaches_the_server(hub):
    stale = clone(hub)
    assert promote("v1.2.0").pushed
    assert prod(stale) == "v1.2.0"
    with chdir(stale):
        with pytest.raises(SiaugError, match=r"Nothing was rolled back.*Promote classifier v1\.2\.0"):
            stages.rollback("prod")
        stages.rollback("prod")
    assert prod(hub) == prod() == "v1.1.0"


@pytest.mark.parametrize("elsewhere", [False, True])
def test_of_two_promotions_at_once_only_one_succeeds(hub, monkeypatch, elsewhere):
    rival, gate, outcomes = clone(hub) if elsewhere else Path.cwd(), stages.run_gate, {}

    def attempt(version):
        try:
            outcomes[version] = promote(version)
        except SiaugError as error:
            assert "again" in str(error)

    def gate_with_a_rival_meanwhile(*arguments):
        monkeypatch.setattr(stages, "run_gate", gate)
        with chdir(rival):
            attempt("v1.0.0")
        return gate(*arguments)

    monkeypatch.setattr(stages, "run_gate", gate_with_a_rival_meanwhile)
    attempt("v1.2.0")
    assert list(outcomes) == [prod(hub)] == [prod()] == [prod(rival)]


def test_a_change_made_offline_reaches_the_server_and_is_not_silently_ranked(hub):
    offline = clone(hub)
    promote("v1.2.0")
    hub.rename(hub.with_name("away"))
    with chdir(offline):
        assert not stages.rollback("prod").pushed
        hub.with_name("away").rename(hub)
        git("push", "--follow-tags")
    with pytest.raises(SiaugError, match="did not know of the earlier"):
        prod(hub)
    promote("v1.0.0")
    assert prod(hub) == "v1.0.0"


def test_one_name_for_two_tags_is_refused(hub):
    git("tag", "--force", "-a", "-m", "As release 0.1.0 left it", "classifier#prod#2", "classifier@v1.0.0^{}")
    with pytest.raises(SiaugError, match="git tag -d 'classifier#prod#2'"):
        prod()
    git("tag", "-d", "classifier#prod#2")
    assert prod() == "v1.1.0"


def test_while_the_server_is_down_the_model_last_resolved_is_used_with_a_warning(hub):
    stale = clone(hub)
    promote("v1.2.0")
    git("-C", hub, "update-server-info")
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=hub.parent))
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    url = f"http://nightly:secret@127.0.0.1:{server.server_port}/hub.git"
    git("-C", stale, "remote", "set-url", "origin", url)
    try:
        assert prod(url) == prod(stale) == "v1.2.0"
    finally:
        server.shutdown()
        server.server_close()
    for repo in (url, stale):
        resolved = resolve_model("classifier@prod", repo)
        assert (resolved.version, resolved.file.read_bytes()) == ("v1.2.0", workspace.MODEL.read_bytes())
        assert "cannot be reached" in resolved.warning and "secret" not in resolved.warning
    resolved.file.write_bytes(b"damaged")
    with pytest.raises(SiaugError, match="cannot be reached"):
        resolve_model("classifier@prod", url)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_a_user_who_may_only_read_the_workspace_gets_the_model(hub):
    program = (
        "import os, dvc.repo, dvc.fs, scmrepo.git, monai_siaug.registry.fetch as fetch\n"
        "fetch.resolve_model('v1.0.0', 'work')\n"  # loads every module while they can still be read
        "os.setgid(65534), os.setuid(65534), os.environ.update(XDG_CACHE_HOME=os.environ['HOME'])\n"
        "print(fetch.resolve_model('prod', 'work')[1:])"
    )
    with TemporaryDirectory() as folder:
        for name in ("work", "hub.git"):
            shutil.copytree(hub.with_name(name), Path(folder, name))
        Path(folder, "home").mkdir()
        subprocess.run(["chmod", "-R", "a+rX,go-w", folder], check=True)
        os.chown(Path(folder, "home"), 65534, 65534)
        environment = os.environ | {"HOME": f"{folder}/home"}
        done = subprocess.run(
            [sys.executable, "-c", program], cwd=folder, env=environment, capture_output=True
        )
    assert done.stdout == b"('v1.1.0', '')\n", done.stderr.decode()
