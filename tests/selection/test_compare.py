import json

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

from monai_siaug import paths
from monai_siaug.classifiers.classifier import Classifier
from monai_siaug.classifiers.files import save_classifier
from monai_siaug.encoders.loading import load_encoder
from monai_siaug.errors import SiaugError
from monai_siaug.selection import compare as stage
from monai_siaug.selection.predictions import load_predictions, part_name
from monai_siaug.splits.cohort import load_cohort
from tests.report.workspace import LABELS, SIZE, make_params


def test_validation_picks_the_winner_whatever_test_says(workspace, monkeypatch):
    # How far each candidate separates the classes on (validation, test).
    skills = {
        "probe-simsiam": (1, 9),
        "finetune-simsiam": (0, 0),
        "baseline-imagenet": (0.5, 9),
        "baseline-scratch": (3, -1),
    }
    validation = load_cohort("validation").fingerprint()

    def logits(candidate, labels, cohorts, hardware):
        noise = np.random.default_rng(0).normal
        return {
            part: noise(size=each.targets.shape)
            + each.targets * skills[candidate.name][each.fingerprint() != validation]
            for part, each in cohorts.items()
        }

    monkeypatch.setattr(stage, "_logits", logits)
    stage.compare(make_params())
    found = json.loads(paths.COMPARISON.read_text())
    assert (found["winner"], found["baseline"]) == ("baseline-scratch", "baseline-scratch")
    assert found["candidates"]["baseline-scratch"]["test"]["macro_auroc"] < 0.5


def test_a_members_voice_does_not_depend_on_the_scale_of_its_logits(workspace, monkeypatch):
    params, test = make_params(selection={"ensemble": True}), load_cohort("test")
    names = [candidate.name for candidate in params.candidates()]
    monkeypatch.setattr(stage, "ENSEMBLE_MARGIN", 1)

    def ensemble(first_scale):
        def logits(candidate, labels, cohorts, hardware):
            noise = np.random.default_rng(names.index(candidate.name)).normal
            scale = first_scale if candidate.name == names[0] else 1
            return {part: scale * (noise(size=c.targets.shape) + c.targets) for part, c in cohorts.items()}

        monkeypatch.setattr(stage, "_logits", logits)
        stage.compare(params)
        scores = load_predictions("ensemble", "test", test.fingerprint())
        return scores / scores.std()

    np.testing.assert_allclose(ensemble(0.05), ensemble(20), atol=1e-5)


def test_checkpoints_are_scored_and_a_diverged_one_is_refused(workspace):
    params = make_params(finetune={"baselines": ["scratch"]}, runtime={"precision": "float32"})
    with pytest.raises(SiaugError, match="There is no models/candidates/probe-simsiam"):
        stage.compare(params)
    torch.manual_seed(0)
    classifier = Classifier(load_encoder("resnet18", pretrained=False), LABELS, SIZE).eval()
    files = [candidate.file for candidate in params.candidates()]
    for file in files:
        save_classifier(classifier, file)
    stage.compare(params)

    test, away = load_cohort("test"), load_cohort("all", "away")
    logits = load_predictions("baseline-scratch", "test", test.fingerprint())
    with torch.no_grad():
        first = classifier(torch.from_numpy(test.pictures(np.arange(4)))[:, None] / 255)
    assert logits[:4] == pytest.approx(first.numpy(), abs=1e-3)
    figures = json.loads(paths.COMPARISON.read_text())["candidates"]["baseline-scratch"]["test"]
    assert figures["macro_auroc"] == pytest.approx(
        roc_auc_score(test.targets[:, :3], logits[:, :3]), abs=1e-5
    )
    assert figures["auroc"]["Hernia"] is None
    assert len(load_predictions("baseline-scratch", part_name("all", "away"), away.fingerprint())) == len(
        away
    )

    torch.nn.init.constant_(classifier.head.bias, torch.nan)
    save_classifier(classifier, files[0])
    with pytest.raises(SiaugError, match="probe-simsiam gives scores that are not numbers"):
        stage.compare(params)
