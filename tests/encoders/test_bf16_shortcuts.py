"""The quicker bf16 gradients against float32's, from the library's own network."""

import copy

import pytest
import timm
import torch
from torch.nn import functional as F
from torch.profiler import profile

from monai_siaug.encoders.loading import load_encoder
from tests.encoders.tiny import timm_folder, transformers_folder

IMAGES = torch.rand(4, 1, 56, 56, generator=torch.Generator().manual_seed(0))


def test_a_convnexts_depthwise_gradients_are_those_of_timm_in_float32(tmp_path):
    encoder = load_encoder(timm_folder(tmp_path, "test_convnext"))
    theirs = timm.create_model("test_convnext", num_classes=0)
    theirs.load_state_dict(encoder.network.state_dict())
    for network in (encoder.network, theirs):
        for stage in network.stages:
            stage.blocks[0].gamma.data.fill_(1)  # or the blocks would add next to nothing
    with torch.autocast("cpu", torch.bfloat16):
        encoder.maps(IMAGES)[-2].float().square().mean().backward()
    theirs.stages[:-1](theirs.stem((IMAGES - encoder.mean) / encoder.deviation)).square().mean().backward()
    found, wanted = (each.stages[1].blocks[0].conv_dw.weight.grad for each in (encoder.network, theirs))
    assert (found - wanted).norm() < 0.05 * wanted.norm()


@pytest.mark.parametrize("make", [transformers_folder, timm_folder])
def test_plain_attention_gives_the_gradients_of_the_fused_kernel_in_float32(tmp_path, make):
    encoder = load_encoder(make(tmp_path))
    exact = copy.deepcopy(encoder)
    with torch.autocast("cpu", torch.bfloat16):
        encoder(IMAGES)[:, 0].sum().backward()
    exact(IMAGES)[:, 0].sum().backward()
    found, wanted = (
        torch.cat([weight.grad.flatten() for weight in each.blocks[0].parameters()])
        for each in (encoder, exact)
    )
    assert F.cosine_similarity(found, wanted, dim=0) > 0.999


@pytest.mark.parametrize(("side", "fused"), [(56, False), (448, True)])
def test_large_pictures_keep_the_fused_kernel_which_saves_memory(tmp_path, side, fused):
    encoder = load_encoder(transformers_folder(tmp_path))
    with profile() as ran, torch.autocast("cpu", torch.bfloat16):
        encoder(torch.zeros(1, 1, side, side))
    assert any("flash_attention" in event.name for event in ran.events()) == fused
