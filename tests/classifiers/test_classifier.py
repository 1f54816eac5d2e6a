import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from monai_siaug.classifiers.classifier import Classifier, Ensemble
from monai_siaug.classifiers.pooling import CENTRE, FOR_FROZEN, WHOLE, Pooling
from monai_siaug.encoders.loading import load_encoder


@given(st.integers(1, 9))
def test_a_region_is_pooled_by_area(side):
    maps = torch.rand(2, 3, side, side)
    fine = np.kron(maps.numpy(), np.ones((4, 4)))
    expected = np.hstack([fine.mean((2, 3)), fine[..., side : 3 * side, side : 3 * side].mean((2, 3))])
    np.testing.assert_allclose(Pooling(1, (WHOLE, CENTRE))([maps]), expected, atol=1e-5)


@pytest.fixture(scope="module")
def members():
    torch.manual_seed(0)
    made = [
        Classifier(load_encoder("timm:test_vit", pretrained=False), ["A", "B"], 64, 80, FOR_FROZEN),
        Classifier(load_encoder("timm:test_convnext", pretrained=False), ["A", "B"], 64, None, FOR_FROZEN),
    ]
    for member in made:
        member.centre.normal_()
        member.head.weight.data.normal_()
    return made


@torch.no_grad()
def test_each_map_averages_to_its_logit_and_an_ensemble_to_its_members_mean(members):
    image, ensemble = torch.rand(3, 1, 64, 64), Ensemble(members).eval()
    for scorer in (*members, ensemble):
        torch.testing.assert_close(
            scorer.explain(image).evidence.mean((2, 3)), scorer(image), atol=1e-3, rtol=0
        )
    torch.testing.assert_close(ensemble(image), (members[0](image) + members[1](image)) / 2)
