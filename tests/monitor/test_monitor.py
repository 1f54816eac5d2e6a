import json
from datetime import date

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score, roc_auc_score

from monai_siaug.cli.main import main
from monai_siaug.deployed.ledger import Ledger
from monai_siaug.monitor import page
from monai_siaug.monitor.findings import Findings
from monai_siaug.monitor.history import read_history
from monai_siaug.monitor.trends import trends
from tests.monitor.made_up import MODEL, THRESHOLD, Site
from tests.serving.ward import Ward, write_dicom


@pytest.fixture
def site(workspace):
    with Site().recording(workspace / "scores.csv") as made_up:
        yield made_up


@pytest.fixture
def monitor(workspace, capsys, monkeypatch):
    """Runs the command, and gives its exit code, JSON and standard error. Plots are slow, so on request."""

    def run(site, *options, plots=False):
        if site:
            site.ledger.db.commit()
        with monkeypatch.context() as patch:
            if not plots:
                patch.setattr(page, "inline_svg", lambda axes: "")
            try:
                code = main(["monitor", "scores.csv", *options])
            except SystemExit as stop:
                code = stop.code
        record = json.loads((workspace / "monitor.json").read_text()) if code != 2 else None
        return code, record, capsys.readouterr().err

    return run


def test_only_the_latest_period_decides_the_exit_code(site, monitor):
    site.week(0)
    site.week(1, brighter=1)
    code, record, said = monitor(site)
    assert (code, record["by"], record["reference"]) == (3, "week", "model")
    assert [(each["period"], each["what"]) for each in record["alarms"]] == [("2019-01-14", "brightness")]
    assert "brightness went from" in said

    site.week(2, 10)  # too few to say that it is over
    assert monitor(site)[0] == 3
    site.week(2, 190)
    code, record, said = monitor(site)
    assert (code, said, [each["alarm"] for each in record["periods"]]) == (0, "", [False, True, False])


def test_a_week_that_has_just_begun_does_not_hide_the_last(site, workspace):
    site.week(0, brighter=1)
    site.week(1, 40)
    site.ledger.db.commit()
    with Ledger.reading(workspace / "scores.csv") as ledger:
        history = read_history(ledger, None, None, None, with_ids=False)
    alarms = [Findings(history, trends(history), None, date(2019, 1, day)).alarms for day in (20, 21)]
    assert [len(each) for each in alarms] == [1, 0]


def test_counts_and_shares_are_by_period(site, monitor):
    site.week(0, 60)
    site.week(4, 40)
    site.week(5, 20, status="unfamiliar")
    site.week(5, 3, status="failed", probabilities=None, drift=None, study_date="")
    site.week(5, 7, status="skipped", probabilities=None, drift=None)
    code, record, _ = monitor(site)
    counts = [
        [each[name] for name in ("period", "scored", "unfamiliar", "failed")] for each in record["periods"]
    ]
    assert counts == [["2019-01", 60, 0, 0], ["2019-02", 60, 20, 3]]
    assert code == 3
    assert record["alarms"][0]["now"] == "33%"


def test_a_scanner_is_compared_with_its_own_past(site, monitor, workspace):
    hostile = "<script>$x$ Portable"
    for week in range(3):
        site.week(week, 2000, scanner="Room 1")
        site.week(week, 100, scanner=hostile, view="AP")
    assert monitor(site)[0] == 0
    site.week(3, 2000, scanner="Room 1")
    site.week(3, 100, scanner=hostile, view="AP", brighter=1.5)
    code, record, _ = monitor(site, plots=True)
    assert (code, [each["where"] for each in record["alarms"]]) == (3, [hostile])
    text = (workspace / "monitor.html").read_text()
    assert "<script" not in text and text.count("<svg") == 8
    assert monitor(site, "--since", "2019-01-28")[0] == 0


def test_a_new_scanner_is_an_alarm_only_if_its_images_are_unfamiliar(site, monitor):
    site.week(0, 3000, scanner="Old")
    site.week(0, 50, scanner="New", brighter=1)
    assert monitor(site)[0] == 0
    site.week(0, 50, scanner="New", status="unfamiliar")
    assert [(each["where"], each["now"]) for each in monitor(site)[1]["alarms"]] == [("New", "50%")]


def test_a_model_without_a_reference_is_compared_with_its_first_weeks(workspace, monitor):
    with Site(carries_reference=False).recording(workspace / "scores.csv") as site:
        site.week(0, drift=None)
        assert not monitor(site)[1]["periods"][0]["tested"]
        site.week(1, drift=None, view="AP")
        code, record, _ = monitor(site)
    assert (code, record["reference"]) == (3, "own images until 2019-01-07")


def test_a_date_in_the_future_does_not_become_the_latest_period(site, monitor):
    site.week(0, study_date="2180-05-06", modified_at="2019-01-01T10:00:00Z")
    site.week(1, brighter=1)
    code, record, _ = monitor(site)
    assert (code, [each["period"] for each in record["periods"]]) == (3, ["2018-12-31", "2019-01-14"])
    assert "200 images have no usable study date" in record["notes"][0]


def test_models_are_never_mixed(site, monitor):
    site.week(0, brighter=1, model_version="v1.0.0")
    site.ledger.add_model("sha256:new", site.info.to_json())
    site.week(0, model="sha256:new")
    assert (monitor(site)[0], monitor(site, "--model", "v1.0.0")[0]) == (0, 3)
    assert "v1.0.0" in monitor(site, "--model", "v2")[2]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ([], "No image has been scored"),
        (["-o", "scores.csv"], "must end in .html"),
        (["--metrics", "x"], "no x"),
    ],
)
def test_what_cannot_be_done_is_said(site, monitor, options, said):
    code, _, error = monitor(site, *options)
    assert code == 2 and said in error


def read_by_chance(site, scores):
    return scores.assign(
        **{name: (site.rng.random(len(scores)) < scores[name]).astype(int) for name in site.labels}
    )


def write_test_figures(file, sha256):
    mass = {"label": "Mass", "auroc": 0.81, "auroc_interval": [0.79, 0.83]}
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps({"format": 1, "model": {"sha256": sha256}, "test": {"labels": [mass]}}))


def test_an_audit_gives_scikit_learns_figures_and_a_fall_is_an_alarm(site, monitor, workspace):
    first, second = site.week(0, 400), site.week(1, 400)
    truth = read_by_chance(site, first)
    unrelated = read_by_chance(site, second.assign(Mass=0.3))
    pd.concat([truth, unrelated]).drop(columns="accession_number").to_csv("audit.csv", index=False)
    write_test_figures(workspace / "reports/metrics.json", "f" * 64)
    code, record, _ = monitor(site, "--labels", "audit.csv")
    assert (code, record["audit"]["test"]) == (0, {})  # another model's figures
    mass = record["audit"]["periods"][0]["labels"]["Mass"]
    assert mass["auroc"]["value"] == pytest.approx(roc_auc_score(truth.Mass, first.Mass), abs=1e-5)
    assert mass["sensitivity"]["value"] == pytest.approx(
        recall_score(truth.Mass, first.Mass >= THRESHOLD), abs=1e-5
    )
    assert mass["observed_to_expected"]["value"] == pytest.approx(
        truth.Mass.sum() / first.Mass.sum(), abs=1e-5
    )

    write_test_figures(workspace / "reports/metrics.json", MODEL.removeprefix("sha256:") + "0" * 52)
    code, record, said = monitor(site, "--labels", "audit.csv", plots=True)
    assert (code, [each["alarm"] for each in record["audit"]["periods"]]) == (3, [False, True])
    assert "AUROC for Mass went from 0.81" in said


def test_small_audits_are_pooled_back_from_the_latest(site, monitor):
    sheet = pd.concat([site.week(week).head(40) for week in range(7)])
    read_by_chance(site, sheet).drop(columns="file").to_csv("audit.csv", index=False)
    periods = monitor(site, "--labels", "audit.csv")[1]["audit"]["periods"]
    spans = [(each["first_period"][5:], each["period"][5:], each["cases"]) for each in periods]
    assert spans == [("01-07", "01-07", 40), ("01-14", "01-28", 120), ("02-04", "02-18", 120)]


def test_reports_judge_studies_and_leave_no_trace(site, monitor, workspace):
    studies = site.week(0, 400, per_study=2).groupby("accession_number").Mass.max()
    present = site.rng.random(len(studies)) < studies
    text = np.where(present, "There is a mass in the right lung.", "No mass is seen. The lungs are clear.")
    pd.DataFrame({"accession_number": studies.index, "report": text}).to_csv("reports.csv", index=False)
    _, record, _ = monitor(site, "--reports", "reports.csv")
    assert (record["audit"]["reference"], record["audit"]["periods"][0]["cases"]) == (
        "mined from reports",
        200,
    )
    assert record["audit"]["overall"]["Mass"]["auroc"]["value"] == pytest.approx(
        roc_auc_score(present, studies), abs=1e-5
    )
    written = (workspace / "monitor.html").read_text() + json.dumps(record)
    assert "A00000" not in written and "right lung" not in written


def test_it_reads_what_the_scorer_wrote(workspace, monitor, capsys):
    ward = Ward(workspace, capsys)
    for seed, day in enumerate(["20240105", "20240106", "20240301"]):
        write_dicom(
            ward.inbox / f"{seed}.dcm", seed, StudyDate=day, AccessionNumber=f"00{seed}1", Manufacturer="Acme"
        )
    ward.score()
    (workspace / "audit.csv").write_text("accession_number,Mass\n0001,1\n0011,0\n0999,1\n")
    code, record, _ = monitor(None, "--labels", "audit.csv")
    assert code == 0
    assert [(each["period"], each["scored"]) for each in record["scanners"]["Acme"]["periods"]] == [
        ("2024-01", 2),
        ("2024-03", 1),
    ]
    assert record["audit"]["notes"][0].startswith("2 labelled cases. Left out: 1 rows")
