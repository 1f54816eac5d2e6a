from pathlib import Path

import pytest

from monai_siaug.encoders.loading import load_encoder
from monai_siaug.params.training import Finetune
from monai_siaug.training.finetune import finetuning_views


@pytest.mark.parametrize(
    ("name", "start", "mixing"),
    [
        ("timm:test_resnet", Path("encoder.pt"), 0.5),
        ("timm:test_resnet", "imagenet", 0),
        ("timm:test_convnext", Path("encoder.pt"), 0),
        ("timm:test_vit", Path("encoder.pt"), 0),
    ],
)
def test_only_a_pretrained_network_without_blocks_gets_mixup(name, start, mixing):
    assert finetuning_views(Finetune(), start, load_encoder(name, pretrained=False)).mixing == mixing
