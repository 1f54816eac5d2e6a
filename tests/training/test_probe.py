import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler

from monai_siaug.augment.jitter import jittered
from monai_siaug.classifiers.classifier import Classifier
from monai_siaug.classifiers.files import load_classifier
from monai_siaug.encoders.loading import load_encoder, save_encoder
from monai_siaug.encoders.torch_files import below, snapshot
from monai_siaug.params.training import Runtime
from monai_siaug.splits.cohort import load_cohort
from monai_siaug.splits.seen import Seen
from monai_siaug.training import inference, jobs
from monai_siaug.training.hardware import Hardware
from monai_siaug.training.inference import extract_features
from monai_siaug.training.linear import JITTER_WEIGHT, PENALTIES, l2_heads, label_prior
from tests.training.runs import TINY, same, weights


def stirred_encoder(name="resnet18"):
    torch.manual_seed(0)
    encoder = load_encoder(name, pretrained=False)
    for module in encoder.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            for values in (module.weight.data, module.bias.data, module.running_mean, module.running_var):
                values.uniform_(0.2, 0.6)
    return encoder


def test_the_l2_probe_is_scikit_learns_on_the_known_rows():
    random = np.random.default_rng(0)
    features = random.normal(3, [1, 10, 0.1, 2], (200, 4))
    targets = (features[:, :2] / [1, 10] + random.normal(size=(200, 2)) > [3, 0.3]).astype(float)
    targets[::3, 1] = np.nan
    ((weight, bias),) = l2_heads(torch.tensor(features), torch.tensor(targets), [0.05])
    standard = StandardScaler().fit_transform(features)
    for label, known in enumerate(np.isfinite(targets).T):
        oracle = LogisticRegression(alpha=0.05 * 200, tol=1e-9).fit(standard[known], targets[known, label])
        found = features @ weight[label].numpy() + bias[label].item()
        np.testing.assert_allclose(found, oracle.decision_function(standard), atol=2e-3)


def test_correlated_labels_are_one_regression_on_a_shared_and_an_own_copy_of_the_features():
    random = np.random.default_rng(0)
    features = StandardScaler().fit_transform(random.normal(size=(100, 4)))
    targets = (features[:, :3] + random.normal(size=(100, 3)) > 0.5).astype(float)
    prior = label_prior(["Mass", "No Finding", "Edema"])
    ((weight, bias),) = l2_heads(torch.tensor(features), torch.tensor(targets), [0.5], prior)
    own, shared = np.kron(np.eye(3), features), np.kron([[1], [-1], [1]], features)
    biases = np.kron(np.eye(3), np.full((100, 1), 100))  # large, so that the penalty spares them
    stacked = np.c_[0.8**0.5 * own, 0.2**0.5 * shared, biases]
    oracle = LogisticRegression(alpha=0.5 * 100, fit_intercept=False, solver="newton-cholesky", tol=1e-10)
    expected = oracle.fit(stacked, targets.T.ravel()).decision_function(stacked)
    np.testing.assert_allclose((features @ weight.numpy().T + bias.numpy()).T.ravel(), expected, atol=2e-3)


def test_a_steadied_head_minimises_its_stated_objective():
    random = np.random.default_rng(0)
    features = random.normal(size=(200, 4)) @ random.normal(size=(4, 4)) * [1, 10, 0.1, 2] + 3
    jitter = random.normal(size=(50, 2)) @ random.normal(size=(2, 4)) * features.std(0) + 7
    standard = StandardScaler().fit_transform(features)
    targets = (standard[:, :1] + random.normal(size=(200, 1)) > 0.5).astype(float)
    ((weight, bias),) = l2_heads(*map(torch.tensor, (features, targets)), [0.1], jitter=torch.tensor(jitter))
    unit = np.maximum(features.std(0), jitter.std(0))
    standard, changes = (features - features.mean(0)) / unit, jitter / unit

    def objective(head):
        logits = standard @ head[1:] + head[0]
        size = head[1:] @ head[1:] + JITTER_WEIGHT * np.var(changes @ head[1:])
        scale = 1 + JITTER_WEIGHT * changes.var(0).mean()
        return log_loss(targets, expit(logits)) + 0.1 * size / scale / 2

    best = minimize(objective, np.zeros(5)).x
    np.testing.assert_allclose(
        features @ weight[0].numpy() + bias.item(), standard @ best[1:] + best[0], atol=2e-3
    )


def test_features_that_only_jitter_brings_to_life_change_little():
    torch.manual_seed(0)
    features, jitter = torch.randn(200, 40), torch.randn(300, 40)
    targets = (features[:, :1] + torch.randn(200, 1) > 0).float()
    features[:, 38:], jitter[:, 38:], jitter[0, 38:] = 0, 0, 5
    ((expected, _),) = l2_heads(features[:, :38], targets, [1], jitter=jitter[:, :38])
    ((found, _),) = l2_heads(features, targets, [1], jitter=jitter)
    torch.testing.assert_close(found, torch.cat([expected, torch.zeros(1, 2)], 1), atol=0.03, rtol=0)


def test_a_pictures_jitter_depends_on_its_digest_and_the_seed_alone():
    images, digests = torch.rand(3, 1, 16, 16), ["0a" * 16, "ff" * 16, "37" * 16]
    state, together = torch.get_rng_state(), jittered(images, digests, 0)
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.equal(jittered(images[1:], digests[1:], 0), together[1:])
    assert not torch.equal(jittered(images, digests, 1), together)


def test_the_pool_steadies_a_frozen_head_and_counts_as_trained_on(workspace):
    save_encoder(stirred_encoder(), workspace / "encoder.pt")
    options = {"start": "encoder.pt", "frozen": True, "label_share": 0.5}
    jobs.run("probe", TINY, output_dir="steady", **options)
    jobs.run("probe", TINY, output_dir="plain", pool="$None", **options)
    pool, hardware = load_cohort("pool"), Hardware(TINY.runtime)

    def unsteadiness(classifier):
        """Under the changes that it was shown: so few pictures say nothing of other ones."""
        plain, changed = (
            classifier.head(extract_features(classifier, pool, hardware, seed)) for seed in (None, TINY.seed)
        )
        return (changed - plain).var(0).mean() / plain.var(0).mean()

    steady, plain = (load_classifier(f"{name}/model.pt") for name in ("steady", "plain"))
    assert unsteadiness(steady) < 0.1 * unsteadiness(plain)
    assert steady.encoder.seen["trained"] == Seen.of(pool.table).packed() != plain.encoder.seen["trained"]


def test_the_weakest_penalty_converges_on_correlated_features_and_a_rare_label():
    random = np.random.default_rng(0)
    causes = random.normal(size=(2000, 40))
    features = causes * np.geomspace(1, 0.003, 40) @ random.normal(size=(40, 40))
    targets = causes[:, ::4].sum(1, keepdims=True) + random.normal(0, 3, (2000, 1)) > 8
    *_, (weight, bias) = l2_heads(torch.tensor(features).float(), torch.tensor(targets).float())
    standard = StandardScaler().fit_transform(features)
    oracle = LogisticRegression(alpha=PENALTIES[-1] * 2000, solver="newton-cholesky", tol=1e-10)
    expected = oracle.fit(standard, targets[:, 0]).decision_function(standard)
    np.testing.assert_allclose(features @ weight[0].numpy() + bias.item(), expected, atol=0.05)


@pytest.mark.parametrize("recipe", ["l2", "paper"])
def test_the_probe_leaves_the_encoder_untouched(workspace, recipe):
    encoder = stirred_encoder()
    save_encoder(encoder, workspace / "encoder.pt")
    jobs.run(
        "probe", TINY.changed(probe={"recipe": recipe, "epochs": 3}), start="encoder.pt", output_dir="probe"
    )
    probe = weights("probe")
    assert same(below("encoder.", probe), snapshot(encoder))
    assert probe["head.weight"].abs().max() > 0.05


def test_the_papers_finetune_starts_from_the_probes_head_with_batch_norm_frozen(workspace):
    paper = TINY.changed(finetune={"recipe": "paper", "epochs": 1, "learning_rate": 1e-9})
    jobs.run("probe", paper, start="random", output_dir="probe")
    jobs.run("finetune", paper, start="probe/model.pt", output_dir="tuned")
    jobs.run("finetune", paper, start="scratch", output_dir="baseline")
    torch.testing.assert_close(weights("tuned"), weights("probe"), atol=1e-4, rtol=0)
    assert weights("baseline")["encoder.network.bn1.running_mean"].abs().max() > 0


@pytest.mark.parametrize("name", ["resnet18", "resnet50"])
def test_cached_features_are_the_plain_forward_pass(workspace, name):
    encoder, cohort = stirred_encoder(name).eval(), load_cohort("test")
    plain = encoder(torch.from_numpy(cohort.pictures(np.arange(65)))[:, None] / 255)
    found = extract_features(
        Classifier(encoder, ["A"], 32), cohort, Hardware(Runtime(precision="float32"))
    ).cpu()
    assert (found - plain).norm() / plain.norm() < 1e-3


def test_new_labels_extract_no_feature_again_but_a_new_encoder_does(workspace, monkeypatch):
    extracted = []

    def counted(classifier, cohort, *others):
        extracted.append(len(cohort))
        return extract_features(classifier, cohort, *others)

    def images_extracted(**overrides):
        extracted.clear()
        jobs.run("probe", TINY, start="encoder.pt", output_dir="probe", **overrides)
        return sum(extracted)

    monkeypatch.setattr(inference, "extract_features", counted)
    save_encoder(stirred_encoder(), workspace / "encoder.pt")
    assert images_extracted(label_share=0.5) + images_extracted() == 2 * 65
    first = weights("probe")
    assert images_extracted() == 0
    assert same(weights("probe"), first)
    save_encoder(load_encoder("resnet18", pretrained=False), workspace / "encoder.pt")
    assert images_extracted() == 2 * 65
