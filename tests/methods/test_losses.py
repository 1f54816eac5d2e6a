"""Each loss against its paper's formula, written out with plain loops."""

import math

import numpy as np
import pytest
import torch
from sklearn.metrics import log_loss
from timm.optim import Lars
from torch import nn

from monai_siaug.classifiers.loss import known_label_loss
from monai_siaug.methods.base.method import spread
from monai_siaug.methods.base.momentum import MomentumCopy
from monai_siaug.methods.dino import DINO, distillation
from monai_siaug.methods.moco import MoCo
from monai_siaug.methods.simclr import nt_xent
from monai_siaug.methods.simsiam import SimSiam
from monai_siaug.params.recipe import Recipe
from monai_siaug.training.optimisation import Optimiser


class Flat(nn.Sequential):
    """A stand-in encoder, so that the tests are about the methods."""

    width = 6

    def __init__(self):
        super().__init__(nn.Flatten(), nn.Linear(4, 6))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def cos(a, b):
    a, b = a.detach().double().numpy(), b.detach().double().numpy()
    return a @ b / math.sqrt((a @ a) * (b @ b))


def views(count=2):
    return torch.rand(count, 5, 1, 2, 2).unbind()


def test_simsiam_is_equation_1():
    method, (x1, x2) = SimSiam(Flat()), views()
    z1, z2 = (method.projector(method.encoder(x)) for x in (x1, x2))
    p1, p2 = method.predictor(z1), method.predictor(z2)
    expected = np.mean([-cos(p1[i], z2[i]) / 2 - cos(p2[i], z1[i]) / 2 for i in range(5)])
    assert method(x1, x2)["loss"].item() == pytest.approx(expected, abs=1e-6)


def test_simsiam_sends_no_gradient_through_z():
    method = SimSiam(Flat())
    method(*views())["loss"].backward()
    assert method.encoder[1].weight.grad.abs().sum() > 0
    # With the way through p cut as well, nothing reaches the encoder.
    method.zero_grad()
    method.predictor.register_forward_pre_hook(lambda _, inputs: inputs[0].detach())
    method(*views())["loss"].backward()
    assert method.encoder[1].weight.grad is None


def test_simclr_is_nt_xent():
    z = torch.randn(8, 3)
    terms = [
        math.log(sum(math.exp(cos(z[i], z[k]) / 0.2) for k in range(8) if k != i))
        - cos(z[i], z[(i + 4) % 8]) / 0.2
        for i in range(8)
    ]
    assert nt_xent(z[:4], z[4:], 0.2).item() == pytest.approx(np.mean(terms), abs=1e-5)


def test_moco_is_info_nce_and_its_queue_is_first_in_first_out():
    method, (x1, x2) = MoCo(Flat(), images=16, steps=100_000), views()
    queue = method.queue.clone()
    q, k = method.projector(method.encoder(x1)), method.key_encoder(x2)
    terms = [
        math.log(sum(math.exp(cos(q[i], key) / 0.2) for key in [k[i], *queue])) - cos(q[i], k[i]) / 0.2
        for i in range(5)
    ]
    assert method(x1, x2)["loss"].item() == pytest.approx(np.mean(terms), abs=1e-4)
    torch.testing.assert_close(method.queue, torch.cat([k, queue[:3]]), atol=1e-4, rtol=0)


@pytest.mark.parametrize(("steps", "share"), [(200, 0.01), (4000, 0.005), (100_000, 0.001)])
def test_mocos_keys_hurry_in_a_short_run_but_keep_a_momentum_of_99_percent(steps, share):
    method = MoCo(Flat(), images=16, steps=steps)
    query, key = method.projector[0].bias, method.key_encoder.network[1][0].bias
    before = key.clone()
    query.data += 100
    method(*views())
    torch.testing.assert_close(key, before + 100 * share)


def test_dino_crosses_every_teacher_view_with_every_other_student_view():
    student, teacher = torch.rand(4, 3, 7) / 5, torch.rand(2, 3, 7) / 5

    def softmax(row, temperature):
        weights = np.exp(row.double().numpy() / temperature)
        return weights / weights.sum()

    terms = [
        -softmax(teacher[t, image], 0.04) @ np.log(softmax(student[s, image], 0.1))
        for t in range(2)
        for s in range(4)
        for image in range(3)
        if s != t
    ]
    assert distillation(student.unbind(), teacher.unbind()).item() == pytest.approx(np.mean(terms), abs=1e-5)


def test_dino_centres_on_the_teachers_mean_and_trains_only_the_student():
    method, (x1, x2, local) = DINO(Flat(), images=16, steps=100), views(3)
    method(x1, x2, local)["loss"].backward()
    torch.testing.assert_close(method.centre, 0.1 * method.teacher(torch.cat([x1, x2])).mean(0))
    assert {
        name.startswith("teacher") for name, weight in method.named_parameters() if weight.grad is None
    } == {True}


@pytest.mark.parametrize("rate", [0.25, torch.tensor(0.25)])
def test_a_momentum_copy_closes_the_gap_geometrically(rate):
    leader = nn.BatchNorm1d(2)
    follower = MomentumCopy(leader)
    leader.running_mean.fill_(1)
    leader.bias.data.fill_(1)
    for _ in range(3):
        follower.follow(leader, rate)
    moved = torch.cat([follower.network.running_mean, follower.network.bias])
    assert moved.tolist() == pytest.approx([1 - 0.75**3] * 4)


def test_spread_in_closed_form():
    line = torch.randn(1, 5) * torch.tensor([[1.0], [-2], [3], [-1]])
    assert spread(line).item() == pytest.approx(0, abs=1e-6)
    assert spread(torch.eye(4)).item() == pytest.approx(1)
    assert spread(torch.tensor([[1.0, 0], [1, 1]])).item() == pytest.approx(0.5)


def test_unknown_labels_add_no_loss_and_no_gradient():
    logits = torch.randn(3, 2, requires_grad=True)
    targets = torch.tensor([[1, torch.nan], [0, 1], [torch.nan, 0]])
    known, loss = targets.isfinite(), known_label_loss(logits, targets)
    loss.backward()
    assert loss.item() == pytest.approx(log_loss(targets[known], logits[known].sigmoid().detach()) * 4 / 6)
    assert ((logits.grad != 0) == known).all()


def test_weighting_positives_leaves_the_true_odds_optimal():
    logit = torch.tensor([math.log(1 / 9)], requires_grad=True)
    targets = torch.tensor([[1.0]] + [[0.0]] * 9)
    known_label_loss(logit.expand(10, 1), targets, torch.tensor([3.0])).backward()
    assert logit.grad.item() == pytest.approx(0, abs=1e-7)


def test_lars_is_timms():
    ours, theirs = Flat(), Flat()
    theirs.load_state_dict(ours.state_dict())
    optimiser = Optimiser(ours, Recipe("lars", 0.3, weight_decay=0.01), 8, 10)
    groups = [{"params": [theirs[1].weight], "weight_decay": 0.01}, {"params": [theirs[1].bias]}]
    oracle = Lars(groups, lr=0.3, momentum=0.9, trust_coeff=1e-3, eps=0)
    for images in views(3):
        for network, solver in ((ours, optimiser), (theirs, oracle)):
            network.zero_grad()
            network(images).square().sum().backward()
            solver.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
