from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch

from monai_siaug.training import jobs
from monai_siaug.training.borrowing import best_blend, blend, blend_into
from monai_siaug.training.folds import FILE
from tests.training.runs import same, weights
from tests.training.test_folds import SETTINGS

LABELS = ["Mass", "No Finding", "Edema", "Nodule"]
SIGNS = np.array([1, -1, 1, 1])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("shared", "noise", "borrows"), [(1, 2, True), (0, 0.3, False)])
def test_findings_borrow_only_where_they_go_together(seed, shared, noise, borrows):
    normal = np.random.default_rng(seed).normal
    truth = shared * normal(size=(500, 1)) * SIGNS + 0.5 * normal(size=(500, 4))
    table = pd.DataFrame({"patient": np.arange(500)})
    tuning = SimpleNamespace(labels=LABELS, targets=(truth > 0.3).astype(np.float32), table=table)
    matrix = best_blend(tuning, truth + noise * normal(size=truth.shape))
    assert (matrix[0, 2] > 0 > matrix[0, 1]) == borrows


def test_the_head_gives_the_blend_and_keeps_its_typical_logits():
    torch.manual_seed(0)
    head, features = torch.nn.Linear(6, 4), torch.randn(30, 6)
    before = head(features).detach().numpy()
    blend_into(head, blend(LABELS, 2), before.mean(0))
    sickness = ((before - before.mean(0)) * SIGNS).mean(1, keepdims=True)
    np.testing.assert_allclose(head(features).detach(), before + 2 * sickness * SIGNS, atol=1e-5)


def test_a_candidate_borrows_once_however_often_it_is_trained(workspace, monkeypatch):
    settings = SETTINGS.changed(pretrain={"methods": []}, finetune={"baselines": ["scratch"], "epochs": 1})
    (candidate,) = settings.candidates()

    def trained(strength):
        monkeypatch.setattr("monai_siaug.training.borrowing.STRENGTHS", [strength])
        jobs.train(candidate, settings)
        return weights(candidate.folder), np.load(candidate.folder / FILE)["logits"]

    (plain, plain_scores), (blended, scores), (again, _) = trained(0), trained(1), trained(1)
    matrix = np.eye(2) + 1 / 2
    np.testing.assert_allclose(blended["head.weight"], matrix @ plain["head.weight"].numpy(), atol=1e-6)
    np.testing.assert_allclose(scores, plain_scores @ matrix, atol=1e-5)
    assert same(blended, again)
