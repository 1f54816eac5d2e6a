"""The registry's Git side: the tags of a workspace and of its remote, gathered in a scratch repository.

A repository on this machine is read with Dulwich, which neither writes to it nor runs anything that its
configuration names. So it may belong to another user.
"""

import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.parse import unquote

from dulwich.errors import NotGitRepository
from dulwich.objects import Tag as GitTag
from dulwich.refs import Ref
from dulwich.repo import Repo

from monai_siaug.errors import SiaugError

NAME = "classifier"
ALL_TAGS = f"refs/tags/{NAME}*:refs/tags/{NAME}*"
KEPT = "refs/siaug/"  # a second reference to each change of stage, so that `git tag -d` moves no stage
TIMEOUT_SECONDS = 60


class Unreachable(SiaugError):
    pass


class Tag(NamedTuple):
    name: str
    identity: str
    commit: str
    time: int
    title: str
    body: str


def without_password(text: object) -> str:
    return re.sub(r"(?<=://)[^/@\s]*@", "", str(text))


def git(folder: Path, *arguments: str, message: str = "") -> str:
    try:
        done = subprocess.run(
            ["git", "-C", folder, *arguments],
            input=message,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise SiaugError(f"git {arguments[0]} had no answer in {TIMEOUT_SECONDS} s") from None
    if done.returncode:
        raise SiaugError(f"git {arguments[0]}: {without_password(' '.join(done.stderr.split()))}")
    return done.stdout


def _tags_in(repo: Repo) -> dict[str, Tag]:
    tags = {}
    for reference, identity in sorted(repo.get_refs().items()):  # a tag outranks its kept twin
        name = reference.decode(errors="replace").removeprefix("refs/tags/").removeprefix(KEPT)
        if name.startswith((f"{NAME}@", f"{NAME}#")) and isinstance(tag := repo[identity], GitTag):
            title, _, body = (tag.message or b"").decode(errors="replace").strip().partition("\n\n")
            tags[name] = Tag(name, identity.decode(), tag.object[1].decode(), tag.tag_time or 0, title, body)
    return tags


@dataclass
class Repository:
    scratch: Path  # has the objects of both sides, for DVC to read
    root: Path | None = None  # the workspace, unless only an address was given
    remote: str = ""  # the name of the workspace's remote
    tags: dict[str, Tag] = field(default_factory=dict)  # of both sides
    own: dict[str, Tag] = field(default_factory=dict)  # of the workspace
    shared: dict[str, Tag] = field(default_factory=dict)  # of the remote
    head: str = ""  # the remote's newest commit, which has today's DVC settings
    outage: str = ""  # why the remote's tags are missing

    def _borrow(self, repo: Repo) -> dict[str, Tag]:
        with (self.scratch / ".git/objects/info/alternates").open("ab") as alternates:
            alternates.write(bytes(Path(repo.commondir(), "objects").resolve()) + b"\n")
        return _tags_in(repo)

    def read_remote(self, address: str) -> None:
        folder = (self.root or Path()) / (unquote(address[7:]) if address.startswith("file://") else address)
        try:
            if not (nearby := folder.is_dir()):
                head = "HEAD*:refs/HEAD*"  # a pattern, because a server's HEAD may name no commit
                git(self.scratch, "fetch", "--quiet", "--no-tags", "--", address, head, ALL_TAGS)
            with Repo(folder if nearby else self.scratch) as repo:
                if repo.get_shallow():
                    raise SiaugError("it is a shallow clone")
                self.shared = self._borrow(repo) if nearby else _tags_in(repo)
                self.head = repo.get_refs().get(Ref(b"HEAD" if nearby else b"refs/HEAD"), b"").decode()
        except (SiaugError, NotGitRepository, OSError) as error:
            self.outage = f"The registry at {without_password(address)} cannot be reached ({error})."
        self.tags = dict(self.shared)

    def read_workspace(self, repo: Repo) -> None:
        self.root, config = Path(repo.path).resolve(), repo.get_config()
        remotes = [section[1] for section in config.sections() if section[0] == b"remote" and section[1:]]
        if remotes := [name for name in remotes if list(config.get_multivar((b"remote", name), b"url"))]:
            self.remote = "origin" if b"origin" in remotes else remotes[0].decode()
            self.read_remote(config.get((b"remote", self.remote.encode()), b"url").decode())
        # A rollback's tag lies on an older commit, which a shallow clone leaves out.
        if repo.get_shallow() and (self.outage or not remotes):
            cause = f"{self.root} is a shallow clone and may lack tags: run `git fetch --unshallow --tags`."
            raise Unreachable(f"{self.outage} {cause}".strip())
        self.own = self._borrow(repo)
        for name, tag in self.own.items():
            if self.tags.setdefault(name, tag) != tag and Ref(f"refs/tags/{name}".encode()) in repo.refs:
                raise SiaugError(
                    f"The tag {name} in {self.root} differs from {self.remote}'s, so it was never shared. "
                    f"Remove it with `git tag -d '{name}'`, and repeat what made it."
                )


@contextmanager
def open_repository(address: str | Path) -> Iterator[Repository]:
    """`address` is a folder in a workspace or in a clone of one, a bare repository, or a Git URL."""
    with TemporaryDirectory(prefix="siaug-registry-") as scratch:
        Repo.init(scratch).close()
        repository = Repository(Path(scratch))
        if Path(address).exists():
            try:
                repo = Repo.discover(address)
            except NotGitRepository:
                raise Unreachable(f"The registry at {address} is in no Git repository.") from None
            with repo:
                if not repo.bare:
                    repository.read_workspace(repo)
                address = repo.path
        if repository.root is None:
            repository.read_remote(str(address))
            if repository.outage:
                raise Unreachable(repository.outage)
        yield repository
