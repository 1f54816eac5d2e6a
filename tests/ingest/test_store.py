import os
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.ingest import shards, stage, store
from monai_siaug.ingest.listing import list_files
from monai_siaug.ingest.store import Store, StoreWriter
from monai_siaug.storage.parquet import write_parquet
from monai_siaug.xray import PIXEL_PIPELINE, read_picture
from tests.ingest.workspace import write_image

pytestmark = pytest.mark.usefixtures("workspace")
SIZE = 16


def ingest():
    """What became of each file, and how many were read."""
    files = list_files(Path("images"))
    index, decoded = stage.ingest_files(files, paths.STORE, SIZE)
    return stage.outcomes(files, index).set_index("path"), decoded


def assert_whole(files, pipeline=PIXEL_PIPELINE):
    stored, opened = files[files.outcome == "stored"], Store(paths.STORE)
    expected = [read_picture(f"images/{name}", SIZE, pipeline)[0] for name in stored.index]
    assert np.array_equal(opened.pictures(opened.slots(stored.digest)), expected)


def stored_bytes():
    index = pd.read_parquet(paths.STORE / store.INDEX).to_csv().encode()
    return index + b"".join(file.read_bytes() for file in paths.STORE.iterdir())


@pytest.fixture
def films(monkeypatch):
    monkeypatch.setattr(store, "SHARD_BYTES", 4 * SIZE**2)
    for number in range(10):
        write_image(f"images/{number}.dcm", PatientID=f"patient{number}")
    return ingest()[0]


@pytest.mark.parametrize(
    ("damage", "lost"),
    [
        (lambda shard: shard.write_bytes(shard.read_bytes()[: 2 * SIZE**2].ljust(4 * SIZE**2, b"\0")), 2),
        (lambda shard: os.truncate(shard, SIZE**2 + 5), 3),
        (lambda shard: shard.unlink(), 4),
        (lambda shard: shutil.copy2(shard.with_name("pixels-00000.u8"), shard), 4),
    ],
    ids=["half zeroed", "short", "missing", "another's content"],
)
def test_a_damaged_shard_is_never_read_and_ingest_repairs_it(damage, lost, films):
    damage(paths.STORE / "pixels-00001.u8")
    with pytest.raises(SiaugError, match="lost pixels"):
        assert_whole(films)
    repaired, decoded = ingest()
    assert decoded == lost and repaired.digest.equals(films.digest)
    assert_whole(repaired)


def test_damage_that_changed_no_time_is_repaired_once_a_reader_has_met_it(films):
    with (paths.STORE / "pixels-00000.u8").open("rb+") as shard:
        shard.write(b"rot")
    shards.Shards(paths.STORE, SIZE, 4).note_checked()
    assert ingest()[1] == 0, "untouched shards are not read again"
    with pytest.raises(SiaugError, match="lost pixels"):
        assert_whole(films)
    assert ingest()[1] == 1
    assert_whole(films)


def test_deleting_or_replacing_a_file_erases_its_picture_and_ids(films):
    traces = [b"patient2", b"patient5", b"images/2.dcm"]
    traces += [read_picture(f"images/{number}.dcm", SIZE)[0].tobytes() for number in (2, 5)]
    assert all(trace in stored_bytes() for trace in traces)
    Path("images/2.dcm").unlink()
    write_image("images/5.dcm", like="a corrected export")
    Path("images/7.dcm").rename("images/moved.dcm")
    assert_whole(ingest()[0])
    assert not any(trace in stored_bytes() for trace in traces)


@settings(max_examples=20)
@given(st.lists(st.dictionaries(st.integers(65, 72), st.integers(1, 9)), max_size=4), st.booleans())
def test_the_shards_hold_what_the_index_names_and_nothing_else(tmp_path_factory, nights, killed):
    folder = tmp_path_factory.mktemp("store")
    for files in nights:  # each maps a file to its grey
        writer = StoreWriter(folder, 2)
        for name, grey in files.items():
            writer.add({"location": bytes([name]), "outcome": "stored"}, np.full((2, 2), grey, np.uint8))
        writer.commit()
        writer.keep_only(writer.index.location.isin([bytes([name]) for name in files]).to_numpy())
        if killed:
            writer.add({"location": b"lost"}, np.full((2, 2), 99, np.uint8))
            (folder / shards.CHECKED).unlink()  # the clock may not have moved since it was written
            assert not StoreWriter(folder, 2).damaged_files
        pixels = b"".join(shard.read_bytes() for shard in folder.glob("*.u8"))
        assert sorted(pixels.replace(b"\0", b"")) == sorted([*set(files.values())] * 4)
        assert len(pixels) <= 4 * 9, "free slots are used again"
        opened = Store(folder)
        greys = opened.pictures(opened.slots(writer.index.digest))[:, 0, 0]
        assert dict(zip(b"".join(writer.index.location), greys, strict=True)) == files


def test_films_in_archives_are_stored_and_a_broken_archive_is_a_loss(films):
    with zipfile.ZipFile("images/study.zip", "w") as archive:
        archive.write("images/0.dcm", "DICOM/IM1")
    Path("images/cut.zip").write_bytes(Path("images/study.zip").read_bytes()[:900])
    files, decoded = ingest()
    assert (decoded, files.outcome["cut.zip"]) == (2, "unreadable")
    assert files.digest["study.zip/DICOM/IM1"] == films.digest["0.dcm"]


def test_an_old_store_has_only_its_headers_read_again(monkeypatch):
    write_image("images/film.dcm", StudyDate="20240131")
    write_image("images/lateral.dcm", SeriesDescription="Thorax seitlich")
    write_image("images/mirrored.dcm", PatientOrientation=["R", "F"])
    writer = StoreWriter(paths.STORE, SIZE)
    for file in list_files(Path("images")).to_dict("records"):
        writer.add(file | {"outcome": "stored"}, read_picture(f"images/{file['path']}", SIZE, 1)[0])
    writer.commit()
    old = writer.index.drop(columns=["rules", "study_date"])
    write_parquet(old, paths.STORE / store.INDEX, size=SIZE, per_shard=100, decoder="ed456c9ec6ab4058")

    with monkeypatch.context() as patch:
        patch.setattr(stage.ImageFile, "picture", None)
        files, _ = ingest()
    assert files.outcome.tolist() == ["stored", "skipped", "skipped"]
    assert (files.digest.iloc[0], files.study_date.iloc[0]) == (old.digest[0], "2024-01-31")
    assert Store(paths.STORE).pixel_pipeline == 1 and ingest()[1] == 0
    assert_whole(files, pipeline=1)
