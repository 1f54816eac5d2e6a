"""On a copy of the package, edited as a developer would."""

import shutil
import subprocess
import sys

import pytest

from monai_siaug.storage.code_hash import ENTRY_POINTS
from tests.conftest import ROOT

HASHES = "from monai_siaug.storage.code_hash import *; print(*(code_hash(stage) for stage in ENTRY_POINTS))"


@pytest.fixture
def project(tmp_path):
    for folder in ("monai_siaug", "bundles"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


def python(code, folder):
    return subprocess.check_output([sys.executable, "-c", code], cwd=folder, text=True)


def stages_changed_by(project, **additions):
    before = python(HASHES, project).split()
    for name, text in additions.items():
        with (project / name).open("a") as file:
            file.write(text)
    pairs = zip(ENTRY_POINTS, before, python(HASHES, project).split(), strict=True)
    return {stage for stage, old, new in pairs if old != new}


def test_comments_and_unrelated_code_repeat_nothing(project):
    edits = {
        "monai_siaug/training/trainer.py": "\n\n# A comment\n",
        "bundles/pretrain/configs/train.yaml": "# A comment\n",
        "monai_siaug/augment/gallery.py": "EDITED = 1\n",
    }
    assert stages_changed_by(project, **edits) == set()


@pytest.mark.parametrize(
    ("file", "repeated", "spared"),
    [
        ("encoders/torch_files.py", {"pretrain", "train", "export"}, {"ingest", "split"}),
        ("params/training.py", {"pretrain", "train"}, set()),
        ("methods/simclr.py", {"pretrain"}, {"split"}),
        ("report/templates/report.css", {"report"}, {"pretrain", "train"}),
    ],
)
def test_an_edit_repeats_the_stages_that_run_it(project, file, repeated, spared):
    changed = stages_changed_by(project, **{f"monai_siaug/{file}": "EDITED = 1\n"})
    assert repeated <= changed and not spared & changed


def test_one_new_file_adds_an_augmentation_a_method_or_a_source(project):
    new_files = {
        "augment/kinds/negative.py": "def apply(images, views):\n    return 1 - images",
        "methods/twin.py": "from monai_siaug.methods.simsiam import SimSiam as METHOD",
        "encoders/sources/zoo.py": "from monai_siaug.encoders.sources import Location\n"
        "def locate(name, with_weights):\n"
        "    return Location(name, 'timm_models', {'architecture': 'test_vit'}) if name == 'zoo:a' else None",
    }
    for name, code in new_files.items():
        (project / "monai_siaug" / name).write_text(code)
    use = """
import torch
from monai_siaug.augment.views import augment
from monai_siaug.encoders.loading import load_encoder
from monai_siaug.methods.base.method import build_method
from monai_siaug.params import Training
settings = Training.checked({"pretrain": {"methods": ["twin"], "views": {"augmentations": ["negative"]}}})
method = build_method(settings.pretrainings()[0].method, load_encoder("zoo:a", pretrained=False), 9, 9)
print(augment(torch.zeros(1, 1, 2, 2), settings.pretrain.views).sum().item(), type(method).__name__)
"""
    assert python(use, project).split() == ["4.0", "SimSiam"]
