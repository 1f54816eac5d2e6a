"""Score files that release 0.1.0 wrote, continued by today's scorer."""

import json
import shutil
import zipfile

import numpy as np
import pytest

from tests.release.released import shell, unpack_release
from tests.serving.ward import read_rows, write_dicom, write_png

MAKE = """
python -c "
from pathlib import Path
from tests.export.tiny_model import write_tiny_model
write_tiny_model(Path('model.onnx'), ['Mass', 'status'], thresholds={'Mass': 0.5, 'status': None})"
siaug-score model.onnx in* -o %s --embeddings features.npz --heatmaps maps || test $? = 1
"""


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return unpack_release(tmp_path_factory.mktemp("release"))


def records(file):
    if file.suffix == ".csv":
        return read_rows(file)
    return [json.loads(line) for line in file.read_text().splitlines()]


def old_columns(file, before):
    return [{name: row[name] for name in before[0]} for row in records(file)]


@pytest.fixture(params=["scores.csv", "scores.jsonl"])
def before(ward, release, request):
    write_dicom(ward.inbox / "IM1", seed=5, AccessionNumber="A17")
    write_dicom(ward.inbox / "side", ViewPosition="LL")
    write_png(ward.inbox / 'odd;=1,"\r\n.png', seed=6)
    (ward.inbox / "broken.png").write_bytes(ward.files[0].read_bytes()[:200])
    shell(MAKE % request.param, ward.root, release)
    ward.output = ward.root / request.param
    ward.files[0].unlink()
    return records(ward.output)


def test_every_row_and_embedding_stays_and_then_follows_its_image(ward, before):
    features = dict(np.load("features.npz"))
    assert ward.score("--embeddings", "features.npz", "--heatmaps", "maps", "--studies", ward.studies) == 0
    assert "0 new or changed" in ward.said and "6 unchanged" in ward.said
    assert old_columns(ward.output, before) == before and not list(ward.root.glob("*.2*"))
    np.testing.assert_equal(dict(np.load("features.npz")), features)
    assert {row["heatmap"] for row in records(ward.output)} == {"", *map(str, ward.root.glob("maps/*"))}
    assert [row["accession_number"] for row in read_rows(ward.studies) if row["status"] == "ok"] == ["A17"]

    ward.promote(["Mass", "status"])
    restored = shutil.copytree(ward.inbox, ward.root / "restored", copy_function=shutil.copyfile)
    shutil.rmtree(ward.inbox)
    ward.score("--if-new-model", "continue", inputs=[restored])
    assert [row["Mass"] for row in records(ward.output)] == [row["Mass"] for row in before]


@pytest.mark.parametrize("before", ["scores.csv"], indirect=True)
def test_a_share_that_moved_before_the_upgrade_doubles_no_row(ward, before):
    ward.score(inputs=[ward.inbox.rename(ward.root / "moved")])
    assert [row["Mass"] for row in records(ward.output)] == [row["Mass"] for row in before]


@pytest.mark.parametrize("before", ["scores.csv"], indirect=True)
def test_a_restart_on_the_first_night_keeps_the_old_rows_aside(ward, before):
    with zipfile.ZipFile(ward.inbox / "study.zip", "w") as archive:
        archive.write(ward.files[1], "1.png")
    ward.promote(["Nodule"])
    assert ward.score("--if-new-model", "restart") == 1
    assert [old_columns(file, before) for file in ward.kept_aside()] == [before]
    assert sum(bool(row["Nodule"]) for row in records(ward.output)) == 5
