import pytest
import torch
from monai.bundle import run

from monai_siaug import paths
from monai_siaug.classifiers.classifier import Classifier
from monai_siaug.classifiers.files import save_classifier
from monai_siaug.cli.main import main
from monai_siaug.encoders.loading import load_encoder
from monai_siaug.encoders.torch_files import snapshot
from monai_siaug.splits.cohort import load_cohort
from monai_siaug.training import distil
from monai_siaug.training.hardware import Hardware
from tests.conftest import ROOT
from tests.training.runs import TINY, same, terminate_at, train, weights

pytestmark = pytest.mark.usefixtures("workspace")
SETTINGS = TINY.changed(distil={"epochs": 2})


def classifier(seed):
    torch.manual_seed(seed)
    made = Classifier(load_encoder("resnet18", pretrained=False), ["A", "B"], 32)
    made.train()(torch.rand(4, 1, 32, 32))  # gives batch norm statistics of its own
    return made.eval()


@pytest.fixture
def teachers(workspace):
    made = {each.file: classifier(seed) for seed, each in enumerate(SETTINGS.teachers())}
    for file, teacher in made.items():
        save_classifier(teacher, file)
    return list(made.values())


def test_the_mean_is_of_every_weight_and_statistic(teachers):
    states = [snapshot(teacher) for teacher in teachers]
    for key, value in distil.mean_of(teachers).state_dict().items():
        torch.testing.assert_close(value.float(), sum(state[key] for state in states) / 3)
    assert same(snapshot(teachers[0]), states[0])


def test_the_loss_is_least_where_the_student_gives_the_teachers_mean_logit(teachers):
    images, labelled = torch.rand(5, 1, 32, 32), load_cohort("train")
    student = distil.Student(classifier(9), teachers, labelled).train()
    wanted = (sum(teacher(images) for teacher in teachers) / 3).detach()
    for offset in (-0.5, 0, 0.5):
        logits = (wanted + offset).requires_grad_()
        student.classifier.forward = lambda _, logits=logits: logits
        student(images, torch.empty(5, 0))["loss"].backward()
        assert (logits.grad * offset > 0).all() if offset else logits.grad.abs().max() < 1e-6


@pytest.mark.parametrize(
    ("aurocs", "taught_by", "starts_from"),
    [
        ([0.70, 0.72, 0.60, 0.71], [0, 1], [0, 1]),
        ([0.70, 0.72, 0.71, 0.50], [0, 1, 2], [1]),  # the last AUROC is the mean's
        ([float("nan"), 0.60, 0.72], [2], [2]),
    ],
)
def test_weak_candidates_and_a_useless_mean_are_left_out(
    teachers, monkeypatch, aurocs, taught_by, starts_from
):
    monkeypatch.setattr(distil, "auroc_on", lambda *_, given=iter(aurocs): next(given))  # noqa: B008
    cohorts = load_cohort("train"), load_cohort("validation")
    student = distil.start_student(SETTINGS.teachers(), *cohorts, Hardware(TINY.runtime))
    heads = torch.stack([teacher.head.weight for teacher in teachers])
    assert torch.equal(torch.stack([each.head.weight for each in student.teachers]), heads[taught_by])
    torch.testing.assert_close(student.classifier.head.weight, heads[starts_from].mean(0))


def test_a_terminated_run_carries_on_unless_a_teacher_has_changed(teachers, monkeypatch):
    monkeypatch.setattr(distil, "MARGIN", 1)
    train("finetune", "unbroken", SETTINGS, overlay="distil")
    terminate_at(3, "finetune", "broken", SETTINGS, overlay="distil")
    assert train("finetune", "broken", SETTINGS, overlay="distil") == [4, 5, 6, 7, 8]
    assert same(weights("broken"), weights("unbroken"))
    save_classifier(classifier(7), paths.candidate("baseline-scratch") / "model.pt")
    assert len(train("finetune", "broken", SETTINGS, overlay="distil")) == 8


@pytest.mark.filterwarnings("ignore:parsing config_file")
def test_the_overlay_runs_alone(teachers):
    overlay = [f"bundles/finetune/configs/{name}.yaml" for name in ("train", "distil")]
    run(config_file=[*overlay, str(ROOT / "params.yaml")], **{"distil::epochs": 1})
    assert weights(paths.DISTILLED).keys() == weights(paths.candidate("baseline-scratch")).keys()


def test_the_command_names_a_missing_teacher_and_does_nothing_when_switched_off(workspace, capsys):
    demo = (ROOT / "params.yaml").read_text()
    paths.PARAMS.write_text(demo)
    assert main(["distil"]) == 0
    assert [file.name for file in paths.DISTILLED.iterdir()] == ["note.txt"]
    paths.PARAMS.write_text(demo.replace("epochs: 0", "epochs: 1"))
    assert main(["distil"]) == 2
    assert "There is no models/candidates/finetune-simsiam/model.pt" in capsys.readouterr().err
