import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from monai_siaug.params.recipe import Recipe
from monai_siaug.params.training import Runtime
from monai_siaug.training.batches import Batches
from monai_siaug.training.hardware import Hardware
from monai_siaug.training.optimisation import Optimiser
from tests.splits.builders import make_cohort


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    return make_cohort(tmp_path_factory.mktemp("store"), 23)


@given(batch_size=st.integers(2, 30), seed=st.integers(0, 9), first_step=st.integers(0, 2))
def test_streaming_from_any_step_gives_the_resident_batches(cohort, batch_size, seed, first_step):
    resident, streamed = (
        Batches(cohort, batch_size, 3, seed, Hardware(Runtime(pixels=pixels)))
        for pixels in ("resident", "stream")
    )
    streamed.first_step = first_step
    whole = list(resident)
    assert len(whole) == resident.steps
    torch.testing.assert_close(list(streamed), whole[first_step:], atol=0, rtol=0)
    for epoch in np.split(np.stack(list(resident.indices())), 3):
        assert len(np.unique(epoch)) == epoch.size > 23 - batch_size


def test_the_rate_follows_a_cosine_and_the_predictors_stays():
    network = torch.nn.ModuleDict({"encoder": torch.nn.Linear(1, 1), "predictor": torch.nn.Linear(1, 1)})
    optimiser = Optimiser(
        network, Recipe("sgd", 0.05, 0, per_256_images=True, constant_for="predictor"), 512, 90
    )
    optimiser.schedule(30)
    rates = [group["lr"].item() for group in optimiser.inner.param_groups]
    assert rates == pytest.approx([0.1 * (1 + math.cos(math.pi / 3)) / 2, 0.1])


def test_lars_moves_a_layer_by_a_fixed_share_of_its_norm():
    layer = torch.nn.Linear(5, 5)
    before, optimiser = layer.weight.detach().clone(), Optimiser(layer, Recipe("lars", 0.3, 1e-6), 256, 10)
    (1000 * layer(torch.randn(3, 5))).sum().backward()
    optimiser.step()
    assert ((layer.weight - before).norm() / before.norm()).item() == pytest.approx(0.3e-3, rel=1e-2)


@pytest.mark.parametrize(
    ("algorithm", "plain"),
    [
        ("sgd", lambda w: torch.optim.SGD(w, 0.01, 0.9, 0, 0.1)),
        ("adamw", lambda w: torch.optim.AdamW(w, 0.01, weight_decay=0.1)),
    ],
)
def test_fused_steps_on_channels_last_equal_plain_ones(algorithm, plain):
    fast, slow = (torch.nn.Conv2d(3, 4, 3, bias=False) for _ in range(2))
    slow.load_state_dict(fast.state_dict())
    fast.to(memory_format=torch.channels_last)
    optimisers = Optimiser(fast, Recipe(algorithm, 0.01, 0.1), 8, 10), plain(slow.parameters())
    for images in torch.randn(3, 2, 3, 5, 5):
        for network, optimiser in zip((fast, slow), optimisers, strict=True):
            network.zero_grad()
            network(images).square().mean().backward()
            optimiser.step()
    torch.testing.assert_close(fast.weight, slow.weight)
