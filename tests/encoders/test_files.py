from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file
from torch.nn import functional as F

from monai_siaug.classifiers.classifier import Classifier
from monai_siaug.classifiers.files import load_classifier, save_classifier
from monai_siaug.encoders.loading import load_encoder, save_encoder
from monai_siaug.encoders.torch_files import load_whole
from monai_siaug.errors import SiaugError
from monai_siaug.params.encoders import Model
from monai_siaug.training.initial_weights import start_encoder


@pytest.mark.parametrize(("name", "published"), [("resnet18", 11_689_512), ("resnet50", 25_557_032)])
def test_encoders_have_the_published_number_of_weights(name, published):
    encoder = load_encoder(name, pretrained=False)
    colour_stem, imagenet_head = 2 * 64 * 49, 1000 * (encoder.width + 1)
    assert sum(weight.numel() for weight in encoder.parameters()) == published - colour_stem - imagenet_head


def test_a_saved_classifier_gives_the_same_logits_and_its_encoder(tmp_path):
    classifier = Classifier(load_encoder("resnet18", pretrained=False), ["A", "B"], 32, enlarged=48).eval()
    classifier.encoder.mean.fill_(0.3)
    save_classifier(classifier, tmp_path / "model.pt")
    image = torch.rand(2, 1, 32, 32)
    assert torch.equal(load_classifier(tmp_path / "model.pt")(image), classifier(image))
    assert torch.equal(load_encoder(tmp_path / "model.pt")(image), classifier.encoder(image))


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
        ({"format": 3}, "Upgrade"),
        ({}, "not written by"),
    ],
)
def test_foreign_files_are_refused(tmp_path, content, message):
    torch.save(content, tmp_path / "model.pt")
    with pytest.raises(SiaugError, match=message):
        load_classifier(tmp_path / "model.pt")


def test_zeroed_weights_are_refused(tmp_path):
    save_encoder(load_encoder("resnet18", pretrained=False), file := tmp_path / "encoder.pt")
    with file.open("r+b") as content:
        content.seek(file.stat().st_size // 2)
        content.write(bytes(4096))
    with pytest.raises(SiaugError, match="damaged"):
        load_encoder(file)


def test_a_colour_stem_sees_grey_as_equal_channels(tmp_path):
    colour, image = load_encoder("timm:resnet18", pretrained=False).network, torch.rand(1, 1, 16, 16)
    head = {"fc.weight": torch.zeros(1000, 512), "fc.bias": torch.zeros(1000)}
    save_file(colour.state_dict() | head, file := tmp_path / "imagenet.safetensors")
    encoder = start_encoder(Model(imagenet_weights=file), "imagenet")
    expected = F.conv2d(image.expand(1, 3, 16, 16), colour.conv1.weight, stride=2, padding=3)
    torch.testing.assert_close(encoder.network.conv1(image), expected, atol=1e-4, rtol=0)
