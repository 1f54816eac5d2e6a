from pathlib import Path

import numpy as np
from PIL import Image

from siaug_serving.heatmaps import CAPTION_HEIGHT, SMALLEST_PANEL
from tests.export.tiny_model import write_tiny_model
from tests.serving.ward import LABELS, picture, write_png


def test_a_heat_map_lights_the_corner_that_the_model_weighs(ward):
    weights = np.zeros((2, 16))
    weights[0, 3] = 10 * np.sign(picture(0)[:8, 24:].mean() - 127.5)
    write_tiny_model(ward.model, LABELS, weights=weights, thresholds=dict.fromkeys(LABELS, 1))
    ward.score("--heatmaps", "maps", inputs=ward.files[:1])
    [file] = (ward.root / "maps").iterdir()
    panel = np.asarray(Image.open(file))[CAPTION_HEIGHT:, SMALLEST_PANEL:].astype(int)
    rows, columns = np.nonzero(panel[..., 0] - panel[..., 2] > 120)
    assert len(rows) and rows.max() < SMALLEST_PANEL / 3 and columns.min() > SMALLEST_PANEL * 2 / 3


def test_heat_maps_neither_collide_nor_leave_their_folder(ward):
    write_tiny_model(ward.model, ["../../up"])
    for name in ("a/0.png", "b/0.png", "0 .png", "0_.png", "é" * 125):
        write_png(ward.inbox / name)
    assert ward.score("--heatmaps", "maps") == 0
    assert [file.parent.name for file in ward.root.rglob("*.heatmap.png")] == ["maps"] * 8


def test_heat_maps_are_made_up_for_when_missing_or_out_of_date(ward):
    ward.score()
    ward.score("--heatmaps", "maps")
    first, second, third = (Path(row["heatmap"]) for row in ward.rows().values())
    sheet = first.read_bytes()
    write_png(ward.files[0], seed=9)
    ward.score()
    second.unlink()
    ward.score("--heatmaps", "maps")
    assert "2 new or changed" in ward.said
    assert second.exists() and third.exists() and first.read_bytes() == sheet
    assert Path(ward.rows()["0.png"]["heatmap"]).read_bytes() != sheet


def test_embeddings_follow_the_rows_over_several_runs(ward):
    ward.score(inputs=ward.files[:1])
    ward.score("--embeddings", "features.npz")
    write_png(ward.files[1], seed=8)
    ward.files[2].write_bytes(b"")
    ward.score()
    ward.score("--embeddings", "features.npz", inputs=[*ward.files[1:], write_png(ward.inbox / "9.png", 9)])
    with np.load("features.npz") as saved:
        assert list(saved["path"]) == [row["path"] for row in ward.rows().values() if row["status"] == "ok"]
        assert saved["model"] == ward.rows()["0.png"]["model"]
        seeds = (0, 8, 1, 2, 9)  # with the images whose files were overwritten
        expected = [picture(seed).reshape(4, 8, 4, 8).mean((1, 3)).ravel() / 255 - 0.5 for seed in seeds]
        np.testing.assert_allclose(saved["embedding"], expected, atol=1e-5)


def test_a_restart_keeps_the_old_embeddings(ward):
    ward.score("--embeddings", "features.npz")
    before = (ward.root / "features.npz").read_bytes()
    write_tiny_model(ward.model, LABELS, seed=1)
    assert ward.score("--embeddings", "features.npz", "--if-new-model", "restart") == 0
    assert [file.read_bytes() for file in ward.root.glob("features.2*.npz")] == [before]
