import numpy as np
import pytest

from monai_siaug import paths
from monai_siaug.splits.cohort import load_cohort
from monai_siaug.storage.parquet import read_parquet, write_parquet
from monai_siaug.training import jobs
from monai_siaug.training.folds import FILE, Folds
from tests.training.runs import TINY

pytestmark = pytest.mark.usefixtures("workspace")
SETTINGS = TINY.changed(
    model={"encoder": "timm:test_resnet"},
    pretrain={"epochs": 1},
    finetune={"baselines": []},
    selection={"folds": 2},
)


def test_folds_part_whole_patients():
    folds = Folds.of(load_cohort("train"), SETTINGS)
    first, second = (set(folds.without(fold).table.patient) for fold in range(2))
    assert not first & second and first | second == set(folds.training.table.patient)
    assert len(folds.tuning(load_cohort("validation"))) == 130


def test_a_model_that_knows_only_the_prevalence_scores_all_folds_alike():
    folds, on_validation = Folds.of(load_cohort("train"), SETTINGS), np.full((3, 2), -2.0)

    def scores(fold):
        return [np.full((count, 2), fold - 5.0) for count in (folds.held_out(fold).sum(), 3)]

    assert (folds.pooled(on_validation, folds.out_of_fold(scores)) == -2).all()


def test_a_patients_own_labels_never_reach_their_out_of_fold_scores(monkeypatch):
    monkeypatch.setattr("monai_siaug.training.probe.rounds", lambda settings: 1)  # no penalty to choose
    monkeypatch.setattr("monai_siaug.training.borrowing.STRENGTHS", [1])

    def scores():
        for candidate in SETTINGS.candidates():
            jobs.train(candidate, SETTINGS)
        return np.stack([np.load(candidate.folder / FILE)["logits"] for candidate in SETTINGS.candidates()])

    jobs.train(SETTINGS.pretrainings()[0], SETTINGS)
    before, rows = scores(), Folds.of(load_cohort("train"), SETTINGS).held_out(0)
    table, facts = read_parquet(paths.SPLITS / "train.parquet")
    table.loc[rows, "label:A"] = 1 - table.loc[rows, "label:A"]
    write_parquet(table, paths.SPLITS / "train.parquet", **facts)
    after = scores()
    np.testing.assert_array_equal(after[:, rows], before[:, rows])
    assert (after[:, ~rows, 0] != before[:, ~rows, 0]).all()
