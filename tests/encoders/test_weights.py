from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file
from torch.nn import functional as F

from monai_siaug.classifiers.classifier import Classifier
from monai_siaug.classifiers.weights import load_classifier, load_imagenet, load_whole, save_classifier
from monai_siaug.encoders.encoder import Encoder
from monai_siaug.errors import SiaugError


@pytest.mark.parametrize(("name", "published"), [("resnet18", 11_689_512), ("resnet50", 25_557_032)])
def test_encoders_have_the_published_number_of_weights(name, published):
    encoder = Encoder(name)
    colour_stem, imagenet_head = 2 * 64 * 49, 1000 * (encoder.width + 1)
    assert sum(weight.numel() for weight in encoder.parameters()) == published - colour_stem - imagenet_head


def test_a_saved_classifier_gives_the_same_logits(tmp_path):
    classifier, image = Classifier(Encoder("resnet18"), ["A", "B"], 32).eval(), torch.rand(2, 1, 32, 32)
    classifier.encoder.mean.fill_(0.3)
    save_classifier(classifier, tmp_path / "model.pt")
    assert torch.equal(load_classifier(tmp_path / "model.pt")(image), classifier(image))


def test_weights_that_do_not_fit_load_nothing():
    network = torch.nn.Linear(2, 2)
    before = network.bias.clone()
    with pytest.raises(SiaugError, match="do not fit"):
        load_whole(network, {"bias": torch.ones(2), "weight": torch.ones(3, 2)}, Path("other.pt"))
    assert torch.equal(network.bias, before)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"format": 1, "path": Path()}, "more than weights"),
        ({"format": 2}, "Upgrade"),
        ({}, "not written by"),
    ],
)
def test_foreign_files_are_refused(tmp_path, content, message):
    torch.save(content, tmp_path / "model.pt")
    with pytest.raises(SiaugError, match=message):
        load_classifier(tmp_path / "model.pt")


def test_a_colour_stem_sees_grey_as_equal_channels(tmp_path):
    encoder, colour, image = Encoder("resnet18"), torch.randn(64, 3, 7, 7), torch.rand(1, 1, 16, 16)
    weights = encoder.resnet.state_dict() | {"conv1.weight": colour, "fc.bias": torch.zeros(1000)}
    save_file(weights, tmp_path / "imagenet.safetensors")
    load_imagenet(encoder, tmp_path / "imagenet.safetensors")
    expected = F.conv2d(image.expand(1, 3, 16, 16), colour, stride=2, padding=3)
    torch.testing.assert_close(encoder.resnet.conv1(image), expected, atol=1e-4, rtol=0)
