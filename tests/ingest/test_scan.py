import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.ingest.listing import list_files
from monai_siaug.ingest.scan import scan
from monai_siaug.labels.matching import match_files
from tests.ingest.workspace import hospital, run_stages, settings, write_image, write_table

pytestmark = pytest.mark.usefixtures("workspace")


@pytest.mark.parametrize(
    ("entry", "learn", "message"),
    [
        ({"images": "imgaes"}, [], "no folder imgaes"),
        ({"images": "mount"}, [], "no images in mount"),
        ({"labels": "lables.csv"}, [], "no label table lables.csv"),
        ({"labels": None}, [], "no labels for images"),
        ({"labels": "by-file.csv"}, [], "No row of by-file.csv.*'x.png'.*'0-0.dcm'"),
        ({"labels": "by-uid.csv"}, [], "No row of by-uid.csv.*'1.2.3'"),
        ({}, ["Odema"], "no 'Odema'. It has Edema"),
    ],
)
def test_mistakes_stop_the_scan_and_change_nothing(entry, learn, message):
    hospital(1)
    scan(settings())
    listing = paths.LISTING.read_bytes()
    Path("mount").mkdir()
    write_table("by-file.csv", "file,Edema", [["x.png", 1]])
    write_table("by-uid.csv", "SOPInstanceUID,Edema", [["1.2.3", 1]])
    entry = {"role": "train", "images": "images", "labels": "labels.csv"} | entry
    with pytest.raises(SiaugError, match=message):
        scan(settings({"own": entry}, labels={"learn": learn}))
    assert paths.LISTING.read_bytes() == listing


def test_a_table_among_the_images_can_be_edited_without_changing_the_listing():
    write_image("images/a.png")
    listings = []
    for label in ("1", "no"):
        write_table("images/labels.csv", "file,Edema", [["a.png", label]])
        scan(settings({"own": {"role": "train", "images": "images", "labels": "images/labels.csv"}}))
        listings.append(paths.LISTING.read_bytes())
    assert listings[0] == listings[1]


def test_listing_survives_loops_pipes_and_broken_links():
    write_image("images/sub/a.png")
    write_image("images/.thumbnails/a.png")
    Path("images/sub/loop").symlink_to("..")
    Path("images/broken.png").symlink_to("nowhere")
    os.mkfifo("images/pipe")
    assert list_files(Path("images")).path.tolist() == ["broken.png", "sub/a.png"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_utf8():
    hospital()
    write_image(os.fsdecode(b"images/r\xf6ntgen.dcm"), PatientID="new")
    assert run_stages().outcome["r\\xf6ntgen.dcm"] == "used"


@pytest.mark.parametrize(
    ("keys", "files", "expected"),
    [
        (["a.png", "B"], ["a.jpg", "sub/b.DCM", "c.png"], [0, 1, -1]),
        (["a.png", "a.jpg"], ["a.jpg", "a.png"], [1, 0]),
        (["1.2.3", "1.2.4"], ["1.2.4.dcm", "1.2.3", "1.2"], [1, 0, -1]),
        ([r"D:\export\p1\x.png", r"D:\export\p2\x.png"], ["p2/x.png", "p1/x.png"], [1, 0]),
        (["test/a.png", "train/a.png"], ["a.png"], [1]),
        (["p1/x.png"], ["p2/x.png"], [-1]),
        (["p1/x.png", "p2/x.png"], ["x.png"], [-1]),
        (["x.png"], ["old/x.png", "x.png"], [-1, 0]),
        (["m\u00fcller.png"], ["mu\u0308ller.png"], [0]),
    ],
)
def test_rows_find_their_files(keys, files, expected):
    assert match_files(pd.Series(keys), pd.Series(files), "/data/train").tolist() == expected


def test_the_stages_import_no_torch():
    code = "import sys, monai_siaug.splits.stage; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
