"""Reports and weak labels, from their tables to what scan stores."""

from pathlib import Path

import pandas as pd
import pytest

from monai_siaug import paths
from monai_siaug.cli.main import main
from monai_siaug.errors import SiaugError
from monai_siaug.ingest.scan import labels_to_learn, scan, scanned_tables
from monai_siaug.labels import table_file
from monai_siaug.labels.report_table import read_reports
from monai_siaug.params.labels import Labels
from tests.ingest.workspace import settings, write_image, write_table
from tests.labels.conftest import targets

pytestmark = pytest.mark.usefixtures("workspace")

REPORTS = [
    ["A0", "Rule out pneumothorax.", "There is a large pneumothorax, Mrs Quixote."],
    ["A1", "Pneumothorax.", "The lungs are clear.\nThere is no pneumothorax."],
    ["A2", "Cough.", "There is a possible small pneumothorax."],
    ["A3", "Cough.", ""],
]


@pytest.fixture
def archive():
    for n in range(4):
        write_image(f"images/{n}.dcm", AccessionNumber=f"A{n}")
    elsewhere = [[f"B{n}00", "", "The lungs are clear."] for n in range(9)]
    write_table("reports.csv", "Accession,Indication,Impression", REPORTS + elsewhere)


def test_the_command_prints_uncertain_calls_and_writes_the_review(archive, capsys):
    assert main(["labels", "reports.csv", "--from-reports", "--review", "review.csv"]) == 0
    Path("out.csv").write_text(capsys.readouterr().out)
    assert pd.read_csv("out.csv").Pneumothorax.fillna(-9).tolist()[:4] == [1, 0, -1, -9]
    review = pd.read_csv("review.csv").set_index(["accession_number", "finding"])
    assert "large pneumothorax" in review.sentence["A0", "Pneumothorax"]
    assert main(["labels", "reports.csv", "--from-reports", "--review", "reports.csv"]) == 2


def test_a_studys_rows_are_one_report():
    rows = [["A", "There is no"], ["B", "There is a mass."], ["A", "mass."], ["B", "No edema is seen."]]
    write_table("r.csv", "accession,Wortlaut", rows)
    with pytest.raises(SiaugError, match=r'"Wortlaut": ignore  # or report'):
        read_reports(Path("r.csv"), Labels())
    table = read_reports(Path("r.csv"), Labels(columns={"Wortlaut": "report"}, rename={"Mass": "Tumour"}))
    assert (table.rows.key.tolist(), targets(table)["Tumour"]) == (["A", "B"], [0, 1])


def test_prose_beside_a_known_section_is_asked_about():
    rows = [
        [f"A{n}", f"There is a {n} cm mass in the left lung and no effusion.", "See above."] for n in range(9)
    ]
    write_table("r.csv", "accession,Wortlaut,Impression", rows)
    with pytest.raises(SiaugError, match="is 'Wortlaut' a part of the report"):
        read_reports(Path("r.csv"), Labels())


def test_reports_cut_by_unquoted_line_breaks_are_refused():
    Path("r.csv").write_text("accession,report\nA,The heart is normal.\nThere is a mass.\n" * 2)
    with pytest.raises(SiaugError, match=r"row 3.*quotes") as stop:
        read_reports(Path("r.csv"), Labels())
    assert "mass" not in str(stop.value)


def test_scan_stores_each_kind_apart_and_no_text(archive):
    write_table("first.csv", "file,Kerley", [["0.dcm", 1], ["1.dcm", 0]])
    write_table("second.csv", "accession,KERLEY,Mass", [["A2", 1, 0]])
    write_table("weak.csv", "file,Hernia", [["3.dcm", 1]])
    entry = {"role": "train", "images": "images", "reports": "reports.csv", "weak_labels": "weak.csv"}
    scan(settings({"own": entry | {"labels": ["first.csv", "second.csv"]}}))
    assert [len(scanned_tables("own", kind)) for kind in ("labels", "reports", "weak_labels")] == [2, 1, 1]
    assert labels_to_learn("own", Labels()) == ["Kerley", "Mass"]
    assert targets(scanned_tables("own", "reports")[0])["Pneumothorax"][:4] == [1, 0, 1, -9]
    assert not any("Quixote" in pd.read_parquet(file).to_csv() for file in paths.DATA.rglob("*.parquet"))

    scan(settings({"own": entry}))
    assert [table.layout for table in scanned_tables("own")] == ["no labels"]
    assert {"Hernia", "Pneumothorax"} < set(labels_to_learn("own", Labels()))


def test_reports_are_read_again_only_after_a_change(archive, monkeypatch):
    reads = []
    monkeypatch.setattr(table_file, "read_reports", lambda *given: reads.append(1) or read_reports(*given))
    sets, stored = {"own": {"role": "train", "images": "images", "reports": "reports.csv"}}, []
    for uncertain in ("one", "one", "zero"):
        scan(settings(sets, labels={"uncertain": uncertain}))
        stored.append((paths.DATA / "labels/own.reports.1.parquet").read_bytes())
    assert (len(reads), stored[0] == stored[1], stored[1] == stored[2]) == (2, True, False)
    write_table("reports.csv", "Accession,Indication,Impression", REPORTS[:1])
    scan(settings(sets, labels={"uncertain": "zero"}))
    assert (len(scanned_tables("own", "reports")[0].rows), len(list(table_file.REPORT_CACHE.iterdir()))) == (
        1,
        1,
    )
