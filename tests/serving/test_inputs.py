import errno
import os
import shutil
from pathlib import Path

from siaug_serving.inputs import Listing
from tests.serving.ward import read_rows, write_png


def test_every_spelling_of_a_path_gives_one_row(ward):
    (ward.root / "link").symlink_to(ward.inbox)
    (ward.inbox / "00-alias.png").symlink_to("1.png")
    spellings = [ward.inbox, "link", "link/../in box é/0.png", "./link//2.png"]
    assert ward.score(inputs=spellings) == 0
    for spelling in spellings:
        ward.score(inputs=[spelling])
        assert "0 new or changed" in ward.said
    assert [row["path"] for row in read_rows(ward.output)] == list(map(str, ward.files))


def test_links_are_followed_but_not_round_in_circles(ward):
    write_png(ward.root / "elsewhere/far.png")
    links = {"out": "../elsewhere", "here": ".", "up": "..", "self": "self", "near.png": "../blob"}
    write_png(ward.root / "blob")
    for name, target in links.items():
        (ward.inbox / name).symlink_to(target)
    os.mkfifo(ward.inbox / "pipe.dcm")
    assert ward.score() == 0
    scored = dict.fromkeys(["0.png", "1.png", "2.png", "far.png", "near.png"], "ok")
    assert ward.statuses() == {**scored, "self": "skipped", "pipe.dcm": "skipped"}


def test_hidden_files_are_skipped_unless_named(ward):
    for name in (".0.png.Xa81Zq", ".snapshot/0.png", "@eaDir/0.png"):
        write_png(ward.inbox / name)
    assert ward.score() == 0
    assert ward.statuses()[".0.png.Xa81Zq"] == "skipped" and "not entered: 2" in ward.said
    ward.score(inputs=[ward.inbox / ".0.png.Xa81Zq"])
    assert list(ward.statuses().values()) == ["ok"] * 4


def test_odd_names_keep_their_rows(ward):
    names = ["two\nlines.png", "car\rriage.png", 'a,"b".png', "=1+1.png", os.fsdecode(b"caf\xe9.png")]
    for name in names:
        write_png(ward.inbox / name)
    for _ in range(2):
        assert ward.score("--heatmaps", "maps", "--embeddings", "features.npz") == 0
    assert "8 unchanged" in ward.said
    assert set(ward.rows()) == {"0.png", "1.png", "2.png", *names[:-1], "caf\\xe9.png"}


def test_our_own_files_inside_the_input_folder_are_not_input(ward):
    ward.output = ward.inbox / "scores.csv"
    ward.score("--heatmaps", ward.inbox, "--embeddings", ward.inbox / "features.npz")
    ward.score("--embeddings", ward.inbox / "features.npz")
    assert set(ward.rows()) == {"0.png", "1.png", "2.png"}


def test_an_empty_mount_raises_the_alarm_and_costs_no_row(ward):
    mount = ward.root / "mount"
    mount.mkdir()
    (mount / ".keep").touch()
    assert ward.score(inputs=[mount]) == 2
    assert "mounted" in ward.said and not ward.output.exists()
    assert ward.score(inputs=[mount, ward.inbox]) == 2
    assert list(ward.statuses().values()).count("ok") == 3


def test_an_unreadable_folder_raises_the_alarm_until_it_opens(ward, monkeypatch):
    locked = write_png(ward.inbox / "locked/3.png").parent
    scandir = os.scandir

    def refuse(folder):  # permissions do not stop root, who runs the tests in a container
        if Path(folder) == locked:
            raise PermissionError(errno.EACCES, "Permission denied")
        return scandir(folder)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refuse)
        assert ward.score() == 1
    assert f"{locked}: Permission denied" in ward.said and len(ward.rows()) == 3
    assert ward.score() == 0
    assert len(ward.rows()) == 4


def test_shards_divide_an_archive_wherever_each_machine_mounts_it(tmp_path):
    for study in range(90):
        write_png(tmp_path / f"mount1/{study}/IM000001")
    shards = []
    for index in (1, 2, 3):
        mount = tmp_path / f"mount{index}"
        if index > 1:
            shutil.copytree(tmp_path / "mount1", mount)
        sources = Listing([mount], shard=(index, 3)).files
        shards.append([int(Path(source.path).parent.name) for source in sources])
    assert sorted(study for shard in shards for study in shard) == list(range(90))
    assert min(map(len, shards)) >= 15


def test_an_empty_shard_is_no_alarm(ward):
    for index in (1, 2):
        assert ward.score("--shard", f"{index}/2", "-o", f"{index}.csv", inputs=ward.files[:1]) == 0
    assert sorted(len(read_rows(ward.root / f"{index}.csv")) for index in (1, 2)) == [0, 1]


def test_films_in_an_archive_are_scored_and_keep_their_rows_when_it_is_unpacked(ward):
    ward.score("-o", "loose.csv")
    archive = Path(shutil.make_archive(ward.root / "drop/study", "zip", ward.inbox))
    assert ward.score(inputs=[archive.parent]) == 0
    rows = ward.rows()
    assert [row["path"] for row in rows.values()] == [f"{archive}/{seed}.png" for seed in range(3)]
    assert [row["Mass"] for row in rows.values()] == [
        row["Mass"] for row in read_rows(ward.root / "loose.csv")
    ]
    shutil.unpack_archive(archive, archive.parent)
    archive.unlink()
    ward.score(inputs=[archive.parent])
    assert "3 unchanged" in ward.said and len(ward.rows()) == 3
