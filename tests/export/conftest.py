import json
import shutil
from contextlib import chdir
from pathlib import Path

import onnx
import pytest
import torch

from monai_siaug import paths
from monai_siaug.classifiers.classifier import Classifier
from monai_siaug.classifiers.files import save_classifier
from monai_siaug.encoders.loading import load_encoder
from monai_siaug.export.stage import export
from monai_siaug.params import Params
from tests.export.small_data import LABELS, SIZE, draw, write_splits, write_store

TEMPLATE = Path(__file__).parents[2] / paths.BUNDLES / "classifier"


def _classifier(pictures, targets):
    """A random encoder whose every layer counts, under a least-squares head."""
    torch.manual_seed(0)
    classifier = Classifier(load_encoder("resnet18", pretrained=False), LABELS, SIZE).train()
    for norm in classifier.modules():
        if isinstance(norm, torch.nn.BatchNorm2d):
            norm.momentum = None
            torch.nn.init.uniform_(norm.weight, 0.1, 0.5)
            torch.nn.init.uniform_(norm.bias, 0.1, 0.5)
    with torch.no_grad():
        features = classifier.encoder(torch.from_numpy(pictures)[:, None] / 255)
        centred = features - features.mean(0)
        gram = centred.T @ centred
        ridge = gram + 10 * gram.diagonal().mean() * torch.eye(len(gram))
        classifier.head.weight.copy_(torch.linalg.solve(ridge, centred.T @ torch.from_numpy(targets)).T)
    return classifier


@pytest.fixture(scope="session")
def params():
    sets = {"hospital": {"role": "train", "images": "/archive/ward 7"}}
    model = {"encoder": "resnet18", "imagenet_weights": "/archive/weights.safetensors"}
    wishes = {"target_sensitivity": 0.9, "int8": True}
    sections = {"data": {"size": SIZE, "sets": sets}, "model": model, "export": wishes}
    return Params.checked(sections)


@pytest.fixture(scope="session")
def _exported(tmp_path_factory, params):
    root = tmp_path_factory.mktemp("röntgen work")
    pictures, targets = draw(700)
    with chdir(root):
        images = write_store(pictures, targets, [f"patient-{n // 2}" for n in range(len(pictures))])
        write_splits(images[:300], images[300:500], images[500:])
        save_classifier(
            _classifier(pictures[:300], targets[:300]), paths.CANDIDATES / "baseline-scratch/model.pt"
        )
        paths.REPORTS.mkdir()
        paths.COMPARISON.write_text(json.dumps({"format": 1, "winner": "baseline-scratch"}))
        shutil.copytree(TEMPLATE, paths.BUNDLES / "classifier")
        export(params)
    return root


@pytest.fixture
def exported(_exported, monkeypatch):
    """Puts the test in a workspace that has been exported. Leave it as it is."""
    monkeypatch.chdir(_exported)
    return _exported


@pytest.fixture
def exported_trunk(exported):
    model = onnx.shape_inference.infer_shapes(onnx.load(paths.CLASSIFIER / paths.ONNX_IN_BUNDLE))
    return onnx.utils.Extractor(model).extract_model(["image"], ["evidence", "embedding", "appearance"])
