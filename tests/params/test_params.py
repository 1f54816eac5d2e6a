import re

import pytest
from ruamel.yaml import YAML

from monai_siaug.cli.main import main
from monai_siaug.params import Params, load_params
from tests.conftest import ROOT


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    assert main(["init", str(tmp_path / "w")]) == 0
    monkeypatch.chdir(tmp_path / "w")
    return tmp_path / "w"


def keys(section, prefix=""):
    for key, value in section.items():
        nested = isinstance(value, dict) and value and key != "sets"
        yield from keys(value, f"{prefix}{key}.") if nested else [prefix + key]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("  batch_size:", "  batchsize:", "pretrain: unknown key 'batchsize'; did you mean batch_size"),
        ("encoder: resnet18", "encoder: resnet19", "model.encoder"),
        ("seed: 0", "seed: true", "seed: should be a number"),
        ("crop_area: [0.3, 0.9]", "crop_area: [0.9, 0.3]", "pretrain.views.crop_area"),
        ("test: 0.2", "test: 0.95", "no patients to train on"),
        ("role: external", "role: train", "exactly one"),
        ("seed: 0", "seed: 0\nseed: 1", "duplicate key"),
        ("seed: 0", "seed: [", "not valid YAML"),
        ("phantoms: ", "phantoms: 0 # ", "site_a/images"),
    ],
)
def test_a_mistake_stops_the_first_stage_and_is_named(workspace, capsys, old, new, message):
    file = workspace / "params.yaml"
    file.write_text(file.read_text().replace(old, new, 1))
    assert main(["scan"]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("preset", ["cpu", "gpu", "paper"])
def test_a_preset_keeps_nothing_of_the_demo(tmp_path, preset):
    assert main(["init", str(tmp_path / "w"), "--preset", preset]) == 0
    wanted = YAML(typ="safe").load(ROOT / "monai_siaug/workspace/presets.yaml")[preset]
    wanted["data"] |= load_params(ROOT / "params.yaml").data.model_dump(include={"sets", "phantoms"})
    wanted.pop("labels", None)  # the phantoms have their own findings
    assert load_params(tmp_path / "w/params.yaml") == Params.checked(wanted)


def test_init_leaves_a_used_folder_alone_and_makes_nothing_on_a_mistake(tmp_path, capsys):
    (tmp_path / "params.yaml").write_text("mine")
    assert main(["init", str(tmp_path)]) == 2
    assert main(["init", str(tmp_path / "w"), "--images", str(tmp_path / "nowhere"), "--preset", "cpu"]) == 2
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
    assert "nowhere" in capsys.readouterr().err


def test_every_key_is_in_params_yaml_and_in_the_manual():
    schema = set(keys(load_params(ROOT / "params.yaml").model_dump()))
    assert set(keys(YAML().load(ROOT / "params.yaml"))) == schema
    assert schema <= set(re.findall(r"`([\w.]+)`", (ROOT / "docs/configuration.md").read_text()))


def test_dvc_watches_every_key_that_shapes_training():
    stages = YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"]
    settings = load_params(ROOT / "params.yaml").model_dump()
    for section, harmless in {"pretrain": {"probes"}}.items():
        watched = stages[section]["params"]
        assert {key for key in settings[section] if f"{section}.{key}" not in watched} == harmless
