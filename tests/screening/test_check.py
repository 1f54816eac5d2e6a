import contextlib

import numpy as np
import onnx
import pytest
from PIL import Image

from monai_siaug.deployed import picture_faults
from monai_siaug.deployed.model_file import as_input, open_session
from monai_siaug.phantoms.anatomy import FINDINGS, Build, draw_chest
from monai_siaug.screening import check, graph
from monai_siaug.xray.resize import area_resize

SIZE = 48
STRANGERS = 70


def chests(count, seed, size=SIZE):
    rng = np.random.default_rng(seed)
    drawn = [
        draw_chest(Build.random(rng, number % 2), [f for f in FINDINGS if rng.random() < 0.25], size, rng)
        for number in range(count)
    ]
    return np.rint(np.array(drawn) * 255).astype(np.uint8)


def strangers(count):
    """A second kind of film, as alike among themselves as side views are, and like no made fault."""
    rng, (y, x) = np.random.default_rng(5), np.mgrid[:SIZE, :SIZE] / SIZE
    films = [np.sin(9 * np.hypot(x - a, y - b) + 8 * x * y) for a, b in rng.normal(0.3, 0.04, (count, 2))]
    return (128 + 100 * np.array(films) + rng.normal(0, 3, (count, SIZE, SIZE))).astype(np.uint8)


def stretched(pictures):
    return np.array([np.asarray(Image.fromarray(each).resize((SIZE, SIZE))) for each in pictures])


def blanked(pictures):
    return np.where(np.arange(SIZE)[:, None] < 0.85 * SIZE, pictures, np.uint8(0))


def screened(folder, pictures):
    with contextlib.chdir(folder):
        slots = np.arange(len(pictures))
        return np.array(check.screen(pictures.__getitem__, slots, slots)), check.load_check()


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """From a pool in which a third are strangers and a few are inverted."""
    pool = np.concatenate([strangers(STRANGERS), 255 - chests(5, 1), chests(140, 2)])
    return screened(tmp_path_factory.mktemp("workspace"), pool)


def judged(model, pictures):
    session = open_session(model.SerializeToString(), 1)
    [scores] = session.run([picture_faults.OUTPUT], {"image": as_input(pictures)})
    return np.array(picture_faults.reasons(graph.fault_names(model), scores))


def test_wrong_pictures_in_the_pool_are_left_out_and_the_chests_kept(fitted):
    reasons, _ = fitted
    assert (reasons[:STRANGERS] != "").mean() > 0.95
    assert set(reasons[STRANGERS : STRANGERS + 5]) == {"the picture seems to be inverted"}
    assert (reasons[STRANGERS + 5 :] != "").mean() < 0.03


def test_new_chests_pass(fitted):
    assert (judged(fitted[1], chests(200, 3)) != "").mean() < 0.05


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("mirrored", lambda pictures: pictures[:, :, ::-1]),
        ("turned", lambda pictures: np.rot90(pictures, 1, (1, 2))),
        ("turned", lambda pictures: pictures[:, ::-1]),
        ("inverted", lambda pictures: 255 - pictures),
        ("partly blank", blanked),
        ("half a chest", lambda pictures: stretched(pictures[:, :, : SIZE // 2])),
        ("half a chest", lambda pictures: stretched(pictures[:, SIZE // 2 :])),
    ],
)
def test_a_fault_is_refused_and_mostly_named(fitted, name, spoil):
    reasons = judged(fitted[1], spoil(chests(60, 4)))
    assert (reasons != "").mean() > 0.75
    assert (reasons == f"the picture seems to be {name}").mean() > 0.5


def test_a_model_keeps_its_outputs_and_gains_the_checks(fitted):
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["" : 20]> m (float[n, 1, {SIZE}, {SIZE}] image) '
        "=> (float[n, k] features) { features = Flatten(image) }"  # a name that the check uses too
    )
    joined, images = graph.with_picture_check(model, fitted[1]), as_input(chests(3, 6))
    onnx.checker.check_model(joined, full_check=True)
    own, scores = open_session(joined.SerializeToString(), 1).run(None, {"image": images})
    np.testing.assert_array_equal(own, images.reshape(3, -1))
    np.testing.assert_allclose(scores, graph.runner(fitted[1])(images), atol=1e-5)


def test_large_pictures_give_the_check_of_their_reduced_copies(tmp_path, monkeypatch):
    monkeypatch.setattr(check, "FEWEST_PICTURES", 30)
    small = chests(30, 7, 128)
    large = small.repeat(8, 1).repeat(8, 2)
    scores = [graph.runner(screened(tmp_path, each)[1])(as_input(each[:4])) for each in (small, large)]
    np.testing.assert_allclose(*scores, atol=0.01)


def test_featureless_pictures_are_no_error(tmp_path, monkeypatch):
    monkeypatch.setattr(check, "FEWEST_PICTURES", 30)
    flat = np.arange(30, dtype=np.uint8)[:, None, None] * np.ones((32, 32), np.uint8)
    assert np.isfinite(graph.runner(screened(tmp_path, flat)[1])(as_input(flat))).all()


def test_too_few_pictures_leave_no_check_and_say_so(tmp_path, capsys):
    (tmp_path / check.FILE).parent.mkdir(parents=True)
    (tmp_path / check.FILE).write_bytes(b"from a larger pool")
    reasons, stored = screened(tmp_path, chests(5, 0))
    assert (set(reasons), stored) == ({""}, None)
    assert "at least 200 training pictures" in capsys.readouterr().out


@pytest.mark.parametrize(("old", "new"), [(224, 64), (100, 32), (48, 64)])
def test_the_graph_shrinks_as_the_pixel_pipeline_does(old, new):
    picture = np.random.default_rng(old).integers(256, size=(old, old), dtype=np.uint8)
    shrink = graph.area_weights(old, new)
    expected = area_resize(picture, np.arange(256) / 255, new)
    np.testing.assert_allclose(shrink @ picture @ shrink.T, expected, atol=0.51)
