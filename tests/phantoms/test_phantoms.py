import csv
from collections import Counter
from random import Random
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pydicom
import pytest

from monai_siaug.labels.reports.labelling import label_reports
from monai_siaug.labels.reports.vocabulary import load_vocabulary
from monai_siaug.phantoms.anatomy import FINDINGS, Build, draw_chest
from monai_siaug.phantoms.reports import draw_report
from monai_siaug.phantoms.sites import LABELS, draw_phantoms
from monai_siaug.xray import read_xray
from monai_siaug.xray.selection import skip_reason


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    draw_phantoms(drawn := tmp_path_factory.mktemp("phantoms"), 30)
    return drawn


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.dcm")}


@pytest.mark.parametrize(("site", "patients"), [("site_a", 30), ("site_b", 10)])
def test_site(folder, site, patients):
    xrays = {path.name: read_xray(path) for path in (folder / site / "images").iterdir()}
    studies = Counter(xray.header.patient_id for xray in xrays.values())
    assert len(studies) == patients
    assert max(studies.values()) > 1
    assert len({xray.header.sop_instance_uid for xray in xrays.values()}) == len(xrays)
    assert not any(skip_reason(xray.header) for xray in xrays.values())
    assert all(
        x.header.age and x.header.sex and x.header.view and x.header.manufacturer for x in xrays.values()
    )

    rows = list(csv.DictReader((folder / site / "labels.csv").read_text().splitlines()))
    assert list(rows[0]) == ["file", *LABELS]
    assert {row["file"] for row in rows} < set(xrays)
    assert all((row["No Finding"] == "1") == all(row[name] == "0" for name in FINDINGS) for row in rows)

    mean = np.mean([xray.picture(16) for xray in xrays.values()], axis=0)
    spine, lung, air = mean[10, 8], mean[6, 4], mean[0, 0]
    assert spine > lung > air


def test_sites_store_their_pixels_differently(folder):
    a, b = (pydicom.dcmread(next((folder / site).rglob("*.dcm"))) for site in ("site_a", "site_b"))
    for keyword in ("PhotometricInterpretation", "BitsStored", "RescaleSlope"):
        assert a.get(keyword) != b.get(keyword)
    assert a.file_meta.TransferSyntaxUID != b.file_meta.TransferSyntaxUID


@pytest.mark.parametrize("finding", FINDINGS)
def test_finding_brightens_one_part_of_the_chest(finding):
    def chest(findings, share):
        # The same draws every time, so that the two pictures differ by the finding alone.
        rng = SimpleNamespace(
            uniform=lambda low, high: low + (high - low) * share,
            standard_normal=np.zeros,
            permutation=np.array,
            choice=np.max,
        )
        return draw_chest(Build.random(rng, False), findings, 64, rng)

    for share in (0, 0.5, 1):
        difference = chest([finding], share) - chest([], share)
        assert 0.005 < (difference > 0.08).mean() < 0.2
        assert abs(np.median(difference)) < 0.01


def test_drawing_again(folder, tmp_path):
    draw_phantoms(tmp_path, 6)
    first = contents(tmp_path)
    assert first.items() < contents(folder).items()

    times = [path.stat().st_mtime_ns for path in sorted(tmp_path.rglob("*"))]
    draw_phantoms(tmp_path, 6)
    assert times == [path.stat().st_mtime_ns for path in sorted(tmp_path.rglob("*"))]

    (own := tmp_path / "site_a/images/mine.txt").touch()
    draw_phantoms(tmp_path, 3, seed=1)
    assert not contents(tmp_path).items() & first.items()
    assert own.exists()


def test_every_study_has_a_report(folder):
    reports = pd.read_csv(folder / "site_a/reports.csv", index_col="accession_number")
    files = {pydicom.dcmread(path).AccessionNumber: path.name for path in (folder / "site_a").rglob("*.dcm")}
    assert sorted(reports.index) == sorted(files)
    read = label_reports(reports, load_vocabulary()).labels.rename(index=files)
    truth = pd.read_csv(folder / "site_a/labels.csv", index_col="file")[list(FINDINGS)]
    read = read.loc[truth.index, truth.columns]
    assert not ((read == 1) & (truth == 0)).any(axis=None)
    assert (read == truth).mean(axis=None) > 0.85


def test_reports_vary_and_now_and_then_hedge_or_overlook():
    reports = pd.DataFrame({"report": [draw_report(["Mass"], Random(seed)) for seed in range(600)]})
    assert reports.report.nunique() > 500
    read = label_reports(reports, load_vocabulary()).labels
    shares = read.Mass.fillna(9).value_counts(normalize=True)
    assert shares[1] > 0.8
    assert all(0.005 < shares[call] < 0.15 for call in (0, -1, 9))
    assert set(read.columns[(read == 1).any()]) <= {"Mass", "Lung Lesion", "Lung Opacity", "No Finding"}
