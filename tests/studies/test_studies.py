import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import hamming_loss, label_ranking_loss, roc_auc_score

from monai_siaug import paths
from monai_siaug.params import Params
from monai_siaug.storage.locking import Busy, sole_writer
from monai_siaug.studies import designs
from monai_siaug.studies.cells import Cells
from monai_siaug.studies.runner import run_studies
from monai_siaug.training import jobs
from monai_siaug.training.trainer import RunFailed
from tests.conftest import ROOT
from tests.splits.builders import make_splits

PAPER = Params.checked({"data": {"sets": {"home": {"role": "train", "images": "."}}}})
SMALL = PAPER.changed(
    pretrain={"start": "random", "epochs": 1, "batch_size": 32},
    finetune={"epochs": 1},
    evaluate={"resamples": 100},
    runtime={"loggers": [], "processes": 1},
    studies={
        "augmentations": ["crop"],
        "crop_areas": [],
        "third": ["sobel"],
        "transfer_pairs": [],
        "label_shares": [0.5, 1],
        "methods": ["simsiam", "moco"],
        "baselines": ["scratch"],
    },
)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Every study, cut down, with the Sobel cell collapsing. Gives the bundle runs that this took."""
    folder, runs, run = tmp_path_factory.mktemp("studies"), [], jobs.run

    def counted(bundle, settings, **overrides):
        runs.append(bundle)
        if "sobel" in settings.pretrain.views.augmentations:
            raise RunFailed("collapsed", "")
        run(bundle, settings, **overrides)

    shutil.copytree(ROOT / "bundles", folder / "bundles")
    make_splits(folder / "data", count=64, labels=("A", "<script>"), sites=["away"])
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(jobs, "run", counted)
        run_studies(SMALL, list(designs.DESIGNS))
        yield runs


def table(name):
    return pd.read_csv(paths.STUDY_TABLES / f"{name}.csv")


def test_the_papers_grid_has_fifty_cells_on_one_branch():
    cells = [row.cell.settings.pretrain for row in designs.grid(PAPER)]
    chains = {tuple(cell.views.augmentations) for cell in cells}
    assert [sum(len(chain) == length for chain in chains) for length in (0, 1, 2)] == [1, 7, 42]
    assert {(cell.epochs, cell.views.branches, cell.views.distortion) for cell in cells} == {(50, "one", 0.5)}


def test_studies_share_cells_and_a_second_run_trains_nothing(trained):
    # identity, crop, Sobel, RandAugment, MoCo, and one t_theta for four studies
    assert trained.count("pretrain") == 6
    before = len(trained), table("transfer")
    run_studies(SMALL, ["transfer"])
    assert len(trained) == before[0]
    pd.testing.assert_frame_equal(table("transfer"), before[1])


def test_figures_are_scikit_learns_and_the_winner_is_validations(trained):
    cells, rows = Cells([]), table("baselines").set_index("strategy")
    targets, logits = cells.cohorts["test."].targets, cells.results(designs.pretrained(SMALL))["test."]
    expected = [
        roc_auc_score(targets, logits),
        hamming_loss(targets, expit(logits) >= 0.5),
        label_ranking_loss(targets, logits),
    ]
    found = rows.loc["probe", ["macro_auroc", "hamming_loss", "ranking_error"]].astype(float)
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert (rows.winner == (rows.validation_auroc == rows.validation_auroc.max())).all()
    assert (rows.macro_auroc_low <= rows.macro_auroc).all()


def test_a_collapsed_cell_is_a_result(trained):
    assert table("sweep").status.tolist() == ["collapsed", "ok"]


def test_transfer_tests_at_every_site_what_was_trained_at_each(trained):
    assert len(table("transfer").groupby(["trained on", "tested on"])) == 4


def test_a_finetune_on_few_labels_inherits_no_head_that_saw_more(trained):
    cell = designs.strategies(SMALL, designs.pretrained(SMALL), share=0.5)["fine-tune"]
    assert cell.start.label_share == 0.5


def test_a_claimed_cell_is_left_to_its_process(trained):
    cells, cell = Cells([]), designs.pretrained(SMALL.changed(seed=1))
    with sole_writer(cells.folder(cell)), pytest.raises(Busy):
        cells.results(cell, wait=False)


def test_the_page_is_offline_and_has_every_study(trained):
    page = Path(paths.STUDY_PAGE).read_text()
    assert all(f'id="{name}"' in page for name in designs.DESIGNS)
    assert "default-src 'none'" in page and "<script" not in page
