import os
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest

from monai_siaug.storage import archives
from monai_siaug.storage.walk import Walk, look_up
from monai_siaug.workers import map_isolated
from monai_siaug.xray import NotAnImage, UnreadableImage, limits, read_header, read_xray
from tests.xray.files import error, image, save

pytestmark = pytest.mark.usefixtures("workspace")


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(name)


def pack(path, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return Path(path)


def names(walk, given):
    return sorted(found.name for found in walk.files(given) if not found.skip)


@pytest.fixture
def film(tmp_path):
    return save(image(PatientID="7"), tmp_path).read_bytes()


def test_what_a_storage_box_or_our_own_run_adds_is_left_out():
    litter = [
        "@eaDir/a.png/THUMB.jpg",
        "b/#recycle/a.png",
        "$Recycle.Bin/a.png",
        ".snapshot/a.png",
        "._a.png",
    ]
    touch(*(f"in/{name}" for name in ["a.png", "b/a.png.1f.heatmap.png", "out/a.png", "out.csv", *litter]))
    walk = Walk(ignored=["in/out", "in/out.csv"])
    assert (names(walk, "in"), walk.hidden_folders) == (["a.png"], 4)
    assert names(walk, "in/.snapshot") == ["a.png"] and names(walk, "in/._a.png") == ["._a.png"]


def test_a_folder_is_entered_once_under_its_own_name_and_never_upwards():
    touch("in/z/a.png", "far/b.png", "beside.png")
    for name, target in {
        "alias": "z",
        "up": "..",
        "out": "../far",
        "self": "self",
        "c.png": "z/a.png",
    }.items():
        Path("in", name).symlink_to(target)
    os.mkfifo("in/pipe")
    found = {file.name: file for file in Walk().files("in")}
    assert {name for name, file in found.items() if not file.skip} == {"z/a.png", "out/b.png", "c.png"}
    assert found["c.png"].real_path == found["z/a.png"].path != found["c.png"].path
    assert found["out/b.png"].path == str(Path("far/b.png").resolve())


def test_films_in_an_archive_are_listed_and_read_in_place(film):
    inside = ["DICOM/IM1", "a\\b.dcm", "/../c.dcm", "__MACOSX/DICOM/._IM1", "empty/"]
    pack("Study.ZIP", dict.fromkeys(inside, film) | {"readme.txt": b"text"})
    *films, readme = Walk().files(".")
    assert [file.name for file in films] == ["Study.ZIP/DICOM/IM1", "Study.ZIP/a/b.dcm", "Study.ZIP/c.dcm"]
    for file in films:
        assert error(file.path) < 0.1 and read_header(file.path).patient_id == "7"
        assert look_up(file.path)[1:] == file[1:] and file.size == len(film)
        assert [found.path for found in Walk().files(file.path)] == [file.path]
    with pytest.raises(NotAnImage):
        read_xray(readme.path)
    pack("Study.ZIP", {"DICOM/IM1": film + bytes(2)})
    assert look_up(films[0].path).size == len(film) + 2 and not look_up(films[1].path).changed
    with pytest.raises(FileNotFoundError):
        read_xray(films[1].path)


def test_workers_share_no_position_in_an_archive(tmp_path):
    stored = np.random.default_rng(0).integers(0, 4096, (200, 200), np.uint16)
    films = {str(n): save(image(stored, PatientID=str(n)), tmp_path).read_bytes() for n in range(40)}
    paths = [file.path for file in Walk().files(pack("a.zip", films))]
    for path, header in map_isolated(lambda: read_header, paths, processes=3):
        assert header.patient_id == Path(path).name


def patched(path, offset, layout, value):
    """The archive with one field of its first directory entry changed."""
    data = bytearray(path.read_bytes())
    struct.pack_into(layout, data, data.index(b"PK\x01\x02") + offset, value)
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda film: os.truncate(pack("a.zip", {"IM1": film}), 500), "truncated"),
        (lambda film: patched(pack("a.zip", {"IM1": film}), 8, "<H", 1), "encrypted"),
        (lambda film: patched(pack("a.zip", {"IM1": film}), 16, "<I", 1), "damaged"),  # the CRC
        (lambda film: patched(pack("a.zip", {"IM1": film}), 24, "<I", 2**32 - 2), "too large.*inflates"),
        (lambda film: patched(pack("a.zip", {"IM1": film + bytes(10**7)}), 24, "<I", 9000), "damaged"),
        (lambda film: pack("a.zip", {"IM1": film}, zipfile.ZIP_BZIP2), "unpack"),
        (lambda film: pack("a.zip", {"b.zip": pack("../b.zip", {"IM1": film}).read_bytes()}), "nested"),
        (lambda film: pack("a.zip", {"IM1": film, "./IM1": film[:-2]}), "one name"),
    ],
)
def test_an_archive_that_cannot_be_read_is_a_failure(make, message, film):
    make(film)
    (found,) = Walk().files(".")
    with pytest.raises(UnreadableImage, match=message):
        read_xray(found.path)


def test_a_file_in_an_archive_has_the_same_size_limit(film, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10**6)
    pack("a.zip", {"IM1": film + bytes(10**6)})
    with pytest.raises(UnreadableImage, match="too large"):
        read_header("a.zip/IM1")


def test_an_archive_directory_is_read_once(film):
    before = archives._directory.cache_info().misses
    for found in Walk().files(pack("a.zip", {f"IM{n}": film for n in range(20)})):
        read_header(found.path)
    assert archives._directory.cache_info().misses == before + 1
