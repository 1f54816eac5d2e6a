import json
import re
import shutil
from contextlib import chdir
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sklearn

from monai_siaug import paths
from monai_siaug.deployed.model_file import PROBABILITIES, UNFAMILIARITY, OnnxModel
from monai_siaug.errors import SiaugError
from monai_siaug.report.stage import report
from monai_siaug.selection.predictions import part_name, save_predictions
from monai_siaug.splits.cohort import load_cohort
from monai_siaug.splits.split_file import write_split
from monai_siaug.storage.hashes import file_hash
from monai_siaug.storage.parquet import read_parquet
from tests.report.workspace import HOSTILE, LABELS, Page, make_params, write_model

WINNER, BASELINE, LIMIT = "finetune-simsiam", "baseline-scratch", 0.075


def export(winner=WINNER, baseline=BASELINE, **info):
    """What the stages before the report leave behind. The baseline guesses."""
    write_model(paths.CLASSIFIER / paths.ONNX_IN_BUNDLE, candidate=winner, unfamiliar_limit=LIMIT, **info)
    cohorts = {part: load_cohort(part) for part in ("validation", "test")}
    cohorts[part_name("all", "away")] = load_cohort("all", "away")
    random = np.random.default_rng(0)
    guesses = {
        part: (each.fingerprint(), random.normal(size=(len(each), 4))) for part, each in cohorts.items()
    }
    save_predictions(BASELINE, guesses)
    figures = {"validation": {"macro_auroc": 0.9}, "test": {"macro_auroc": None}}
    comparison = {"format": 1, "winner": winner, "baseline": baseline, "candidates": {winner: figures}}
    paths.COMPARISON.write_text(json.dumps(comparison))
    (paths.CANDIDATES / winner).mkdir(parents=True)
    (paths.CANDIDATES / winner / "history.csv").write_text("epoch,loss,validation_auroc\n1,0.7,\n2,0.5,0.9\n")
    return guesses["test"][1]


def refuse_constant(name):
    raise AssertionError(f"{name} is not JSON")


@pytest.fixture(scope="module")
def made(split_workspace, tmp_path_factory):
    root = tmp_path_factory.mktemp("report")
    for folder in ("data", "reports"):
        shutil.copytree(split_workspace / folder, root / folder)
    with chdir(root):
        guesses = export()
        report(make_params(finetune={"baselines": ["scratch"]}))
        model, test, away = OnnxModel(paths.CLASSIFIER), load_cohort("test"), load_cohort("all", "away")
        probabilities, distances = model.run(
            test.pictures(np.arange(len(test))), [PROBABILITIES, UNFAMILIARITY]
        )
        assert test.labels == LABELS
        return SimpleNamespace(
            root=root,
            metrics=json.loads(paths.METRICS.read_text(), parse_constant=refuse_constant),
            page=Page(paths.REPORT),
            test=test,
            probabilities=probabilities,
            distances=distances,
            guesses=guesses,
            away=pd.DataFrame(away.targets, columns=away.labels),
            away_probabilities=model.run(away.pictures(np.arange(len(away))))[0],
        )


def close(value):
    return pytest.approx(value, abs=1e-5)


def test_the_figures_are_scikit_learn_s_on_the_exported_file(made):
    found, targets, scores = made.metrics["test"], made.test.targets, made.probabilities
    auroc = sklearn.roc_auc_score(targets[:, :3], scores[:, :3])
    assert found["macro_auroc"] == close(auroc)
    assert found["macro_auroc_interval"][0] < auroc < found["macro_auroc_interval"][1]
    assert found["macro_average_precision"] == close(
        sklearn.average_precision_score(targets[:, :3], scores[:, :3])
    )
    assert found["hamming_loss"] == close(sklearn.hamming_loss(targets, scores >= 0.5))
    assert found["ranking_error"] == close(sklearn.label_ranking_loss(targets, scores))
    baseline = sklearn.roc_auc_score(targets[:, :3], made.guesses[:, :3])
    assert found["macro_auroc_over_baseline"] == close(auroc - baseline)
    assert 0 < found["unfamiliar"] == (made.distances > LIMIT).sum()
    assert made.metrics["model"]["sha256"] == file_hash(made.root / paths.CLASSIFIER / paths.ONNX_IN_BUNDLE)


def test_operating_points_use_the_file_s_thresholds(made):
    edema, truth, called = (
        made.metrics["test"]["labels"][1],
        made.test.targets[:, 1],
        made.probabilities[:, 1] >= 0.48,
    )
    (npv, ppv), (specificity, sensitivity), *_ = sklearn.precision_recall_fscore_support(
        truth, called, average=None
    )
    assert [edema[name] for name in ("sensitivity", "specificity", "ppv", "npv")] == close(
        [sensitivity, specificity, ppv, npv]
    )


def test_a_rare_label_is_shown_as_such(made):
    hernia = made.metrics["test"]["labels"][3]
    assert hernia["too_few_cases"]
    assert "auroc" not in hernia
    assert re.search(r"Too few cases to judge [^:]*: Hernia", made.page.text)


def test_a_subgroup_is_scored_on_its_own_images(made):
    [women] = [group for group in made.metrics["test"]["subgroups"] if group["group"] == "female"]
    rows = (made.test.table.sex == "F").to_numpy()
    auroc = sklearn.roc_auc_score(made.test.targets[rows, :3], made.probabilities[rows, :3])
    assert (women["images"], women["labels"], women["macro_auroc"]) == (rows.sum(), 3, close(auroc))
    assert women["difference"] == close(auroc - made.metrics["test"]["macro_auroc"])


def test_another_site_is_matched_by_name_with_unseen_findings_apart(made):
    site, truth, scores = made.metrics["external"]["away"], made.away, made.away_probabilities
    assert {each["label"]: each["auroc"] for each in site["labels"]} == {
        label: close(sklearn.roc_auc_score(truth[label], scores[:, LABELS.index(label)]))
        for label in ("No Finding", "Edema")
    }
    [unseen] = site["unseen_labels"]
    rows = (truth["Tuberculosis"] + truth["No Finding"] == 1).to_numpy()
    expected = sklearn.roc_auc_score(truth["Tuberculosis"][rows], -scores[rows, 0])
    assert (unseen["label"], unseen["auroc_against_normal"]) == ("Tuberculosis", close(expected))


def test_the_page_tells_the_story(made):
    for expected in [
        "Research only",
        f"{made.metrics['test']['macro_auroc']:.3f}",
        "Pretraining helped",
        "any gain may be ImageNet's",
        f"{made.metrics['test']['unfamiliar']} of {len(made.test)} in test",
        "unreadable: 1",
        "Validation macro AUROC",
    ]:
        assert expected in made.page.text
    assert "phantom" not in made.page.text
    assert sum(tag == "img" for tag, _ in made.page.tags) == 3 * (3 + 2)


def test_the_page_is_offline_and_labels_stay_text(made):
    assert HOSTILE in made.page.text
    assert "script" not in {tag for tag, _ in made.page.tags}
    attributes = [each for _, each in made.page.tags]
    links = [value for each in attributes for name, value in each.items() if name.endswith(("src", "href"))]
    assert links
    assert all(link.startswith(("data:", "#")) for link in links)
    assert any(each.get("content", "").startswith("default-src 'none'") for each in attributes)


def test_the_plotted_curve_encloses_the_auroc(made):
    roc = pd.read_csv(made.root / "reports/plots/roc.csv").query("label == 'Edema'")
    area = np.trapezoid(roc.sensitivity, roc.false_positive_rate)
    assert area == pytest.approx(made.metrics["test"]["labels"][1]["auroc"], abs=0.002)


@pytest.mark.parametrize(
    ("winner", "baseline", "expected"),
    [(BASELINE, BASELINE, "Pretraining did not help"), (WINNER, None, "No supervised baseline was trained")],
)
def test_without_a_rival_the_page_says_why(workspace, winner, baseline, expected):
    export(winner, baseline)
    shutil.rmtree(paths.SPLITS / "external")
    params = make_params()
    report(params.model_copy(update={"data": params.data.model_copy(update={"phantoms": 5})}))
    text = Page(paths.REPORT).text
    assert all(words in text for words in (expected, "drawn phantoms", "No other site was tested"))
    assert "macro_auroc_over_baseline" not in json.loads(paths.METRICS.read_text())["test"]


def test_a_site_with_no_shared_label_and_missing_patient_ids_are_owned_up_to(workspace):
    site = paths.SPLITS / "external/away.parquet"
    write_split(
        read_parquet(site)[0].drop(columns=["label:Edema", "label:No Finding"]), site, with_parts=True
    )
    cohort = json.loads(paths.COHORT.read_text())
    paths.COHORT.write_text(json.dumps(cohort | {"patient_ids": {"home": False, "away": True}}))
    export()
    report(make_params())
    text = Page(paths.REPORT).text
    for expected in ("away shares no label", "cannot be scored", "home lacks patient ids"):
        assert expected in text
    assert json.loads(paths.METRICS.read_text())["external"]["away"]["macro_auroc"] is None


def test_stale_inputs_are_refused(workspace):
    export()
    save_predictions(BASELINE, {"validation": ("another cohort", np.zeros((3, 4)))})
    with pytest.raises(SiaugError, match="other validation images"):
        report(make_params())
    write_model(paths.CLASSIFIER / paths.ONNX_IN_BUNDLE, candidate="probe-simsiam")
    with pytest.raises(SiaugError, match="is not the winner"):
        report(make_params())
    assert not paths.METRICS.exists()
