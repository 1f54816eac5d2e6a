"""Each encoder against its own library."""

import json
from functools import partial

import pytest
import timm
import torch
import transformers
from PIL import Image

from monai_siaug.encoders.loading import load_encoder, save_encoder
from monai_siaug.errors import SiaugError
from tests.encoders.tiny import MEAN, timm_folder, transformers_folder

torch.manual_seed(0)
PICTURE = torch.randint(256, (224, 224), dtype=torch.uint8)
IMAGE, COLOUR = PICTURE[None, None] / 255, Image.fromarray(PICTURE.numpy()).convert("RGB")


@pytest.fixture(autouse=True)
def without_gradients():
    with torch.no_grad():
        yield


def downloaded(name):
    try:
        return load_encoder(name)
    except SiaugError as error:
        if "could not download" not in str(error):
            raise
        pytest.skip("the hub cannot be reached")


@pytest.mark.parametrize(
    ("name", "options"),
    [("resnet18.a1_in1k", {}), ("vit_small_patch14_dinov2.lvd142m", {"img_size": 224})],
)
def test_real_timm_weights_give_timms_features(name, options):
    encoder, theirs = downloaded(f"timm:{name}"), timm.create_model(name, pretrained=True, **options).eval()
    config = timm.data.resolve_model_data_config(theirs) | {"input_size": (3, 224, 224), "crop_pct": 1}
    expected = theirs.forward_features(timm.data.create_transform(**config)(COLOUR)[None])
    expected = expected.flatten(2) if expected.ndim == 4 else expected[:, 1:].mT
    torch.testing.assert_close(encoder.maps(IMAGE)[-1].flatten(2), expected, atol=1e-3, rtol=1e-3)
    torch.testing.assert_close(encoder(IMAGE), expected.mean(2), atol=1e-3, rtol=1e-3)
    assert len(encoder.blueprint.revision) == 40


def test_real_hub_weights_give_the_features_of_transformers():
    name = "facebook/dinov2-small"
    encoder, processor = downloaded(f"hf:{name}"), transformers.AutoImageProcessor.from_pretrained(name)
    inputs = processor(COLOUR, do_resize=False, do_center_crop=False, return_tensors="pt")
    expected = transformers.AutoModel.from_pretrained(name)(**inputs).last_hidden_state[:, 1:]
    torch.testing.assert_close(encoder.maps(IMAGE)[-1].flatten(2).mT, expected, atol=1e-3, rtol=1e-3)
    pinned = load_encoder(f"hf:{name}@{encoder.blueprint.revision}")
    assert torch.equal(pinned(IMAGE), encoder(IMAGE))


SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}


@pytest.mark.parametrize(
    "config",
    [
        None,
        transformers.ViTConfig(**SMALL),
        transformers.Dinov2WithRegistersConfig(**SMALL),
        transformers.CLIPConfig(vision_config=SMALL, text_config=SMALL | {"vocab_size": 49408}),
        transformers.SiglipVisionConfig(**SMALL),
        transformers.ConvNextConfig(hidden_sizes=[8] * 4, depths=[1] * 4),
        transformers.SwinConfig(embed_dim=8, depths=[1] * 4, num_heads=[1] * 4),
    ],
    ids=lambda config: config.model_type if config else "dinov2",
)
def test_a_folder_loads_and_then_our_file_does_without_it(tmp_path, config):
    folder = transformers_folder(tmp_path / "ward 7", config)
    encoder = load_encoder(folder)
    assert encoder.expects.mean == tuple(MEAN)
    assert all(each.shape[2] == each.shape[3] > 1 for each in encoder.maps(IMAGE))
    save_encoder(encoder, tmp_path / "encoder.pt")
    folder.rename(tmp_path / "gone")
    assert torch.equal(load_encoder(tmp_path / "encoder.pt")(IMAGE), encoder(IMAGE))
    assert b"ward 7" not in (tmp_path / "encoder.pt").read_bytes()


@pytest.mark.parametrize(
    "make", [transformers_folder, timm_folder, partial(timm_folder, name="test_convnext")]
)
def test_dropped_and_frozen_blocks(tmp_path, make):
    encoder = load_encoder(make(tmp_path), blocks=3).freeze(2)
    with torch.enable_grad():
        encoder(IMAGE).square().sum().backward()
    learning = [any(weight.grad is not None for weight in block.parameters()) for block in encoder.blocks]
    assert learning == [False, False, True]
    with pytest.raises(SiaugError, match="blocks is 99"):
        load_encoder(tmp_path, blocks=99)


@pytest.mark.parametrize(("blocks", "ends"), [(1, [0]), (4, [1, 3]), (7, [1, 3, 6]), (11, [3, 9, 10])])
def test_a_shortened_convnext_gives_what_those_blocks_gave_in_the_whole(tmp_path, blocks, ends):
    whole, given = load_encoder(timm_folder(tmp_path, "convnext_atto")), []  # stages of 2, 2, 6 and 2 blocks
    for block in whole.blocks:
        block.register_forward_hook(lambda _, __, output: given.append(output))
    whole(IMAGE)
    save_encoder(load_encoder(tmp_path, blocks=blocks), tmp_path / "encoder.pt")
    torch.testing.assert_close(
        load_encoder(tmp_path / "encoder.pt").maps(IMAGE), [given[end] for end in ends]
    )


def test_code_that_comes_with_a_model_is_never_run(tmp_path):
    config = transformers_folder(tmp_path) / "config.json"
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    own_code = json.loads(config.read_text()) | {
        "auto_map": {"AutoModel": "own.Net", "AutoConfig": "own.Config"}
    }
    config.write_text(json.dumps(own_code))
    load_encoder(tmp_path)
    config.write_text(json.dumps(own_code | {"model_type": "own"}))
    with pytest.raises(SiaugError, match="never run"):
        load_encoder(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_weights_with_tensors_missing_are_refused(tmp_path):
    config = transformers_folder(tmp_path) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"num_hidden_layers": 5}))
    with pytest.raises(SiaugError, match="lacks"):
        load_encoder(tmp_path)
