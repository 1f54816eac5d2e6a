"""Small networks with random weights, saved as their own libraries save them."""

import json

import timm
import transformers
from timm.models._hub import save_for_hf

MEAN, DEVIATION = [0.5307] * 3, [0.2583] * 3  # RAD-DINO's


def transformers_folder(folder, config=None):
    config = config or transformers.Dinov2Config(
        hidden_size=32, num_hidden_layers=4, num_attention_heads=2, image_size=56, patch_size=14
    )
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps({"image_mean": MEAN, "image_std": DEVIATION}))
    return folder


def timm_folder(folder, name="test_vit"):
    folder.mkdir(exist_ok=True)
    save_for_hf(timm.create_model(name), folder, safe_serialization=True)
    return folder
