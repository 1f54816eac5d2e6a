"""Each augmentation's parameters, recovered from its output and compared with the stated distribution."""

import numpy as np
import pytest
import torch
from kornia.geometry.transform import get_tps_transform, warp_image_tps
from PIL import Image
from scipy import ndimage, stats

from monai_siaug.augment.gallery import draw_gallery
from monai_siaug.augment.kinds import AUGMENTATIONS
from monai_siaug.augment.kinds.crop import crop
from monai_siaug.augment.kinds.distort import distort
from monai_siaug.augment.kinds.randaugment import randaugment
from monai_siaug.augment.views import LabelledViews, SiameseViews, augment
from monai_siaug.params.training import Views

COUNT, SIDE = 600, 48
CENTRES = (torch.arange(SIDE) + 0.5) / SIDE
RAMP = CENTRES.expand(COUNT, 1, SIDE, SIDE)


def only(name):
    return lambda images: augment(images, Views(augmentations=[name]))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def assert_uniform(values, low, high):
    assert stats.kstest(np.asarray(values), "uniform", (low, high - low)).pvalue > 0.001


def assert_even(draws, kinds):
    assert stats.chisquare(np.bincount(draws, minlength=kinds)).pvalue > 0.001


def moved_ramps(change):
    """Where each output pixel came from, across and down, under the same draws."""
    across = change(RAMP)
    torch.manual_seed(0)
    return across[:, 0], change(RAMP.mT)[:, 0]


def dot():
    images = torch.zeros(COUNT, 1, SIDE + 1, SIDE + 1)
    images[:, :, SIDE // 2, SIDE // 2] = 1
    return images


def test_crop_area_ratio_and_place():
    across, down = moved_ramps(lambda images: crop(images, (0.3, 0.9), 16))
    width, height = 16 * (across[:, 8, 8] - across[:, 8, 7]), 16 * (down[:, 8, 8] - down[:, 7, 8])
    assert_uniform(width * height, 0.3, 0.9)
    assert_uniform((width / height).log()[width * height < 0.75], np.log(3 / 4), np.log(4 / 3))
    assert_uniform((across[:, 8, 7:9].mean(1) - width / 2) / (1 - width), 0, 1)
    assert max(width.max(), height.max()) <= 1.0001


def test_tilt():
    across, down = moved_ramps(lambda images: crop(images, (0.6, 1), 16, degrees=10))
    angles = torch.atan2(down[:, 8, 8] - down[:, 8, 7], across[:, 8, 8] - across[:, 8, 7])
    assert_uniform(angles.rad2deg(), -10, 10)


def test_distort_multiplies_then_stretches_about_the_mean():
    changed = distort(torch.tensor([0.2, 0.3]).expand(COUNT, 1, 1, 2), 0.7)[:, 0, 0]
    brightness = changed.mean(1) / 0.25
    contrast = changed.diff()[:, 0] / (0.1 * brightness)
    assert_uniform(brightness, 0.3, 1.7)
    assert_uniform(contrast, 0.3, 1.7)
    assert abs(np.corrcoef(brightness, contrast)[0, 1]) < 0.15


def test_rotate_draws_all_four_turns_and_never_mirrors():
    picture = torch.arange(4.0).view(2, 2)
    turns = [np.rot90(picture, turn).tolist() for turn in range(4)]
    assert_even(
        [turns.index(image[0].tolist()) for image in only("rotate")(picture.expand(COUNT, 1, 2, 2))], 4
    )


def test_cutout_is_a_black_rectangle():
    hole = only("cutout")(torch.ones(COUNT, 1, 128, 128))[:, 0] == 0
    rows, columns = hole.any(2).sum(1), hole.any(1).sum(1)
    assert torch.equal(hole.sum((1, 2)), rows * columns)
    assert_uniform(rows * columns / 128**2, 0.02, 0.33)
    assert 0.27 < (columns / rows).min() < 0.35 and 2.9 < (columns / rows).max() < 3.7


def test_blur_is_gaussian():
    blurred = only("blur")(dot())[:, 0].double()
    sigma = (-0.5 / (blurred[:, 24, 25] / blurred[:, 24, 24]).log()).sqrt()
    assert_uniform(sigma, 0.1, 2)
    expected = ndimage.gaussian_filter(dot()[0, 0].numpy(), sigma[0].item(), radius=11)
    np.testing.assert_allclose(blurred[0], expected, atol=1e-5)


def test_noise_has_its_own_sigma_in_each_image():
    noise = only("noise")(torch.full((COUNT, 1, SIDE, SIDE), 0.5)) - 0.5
    assert_uniform(noise.std((1, 2, 3)), 0.01, 0.03)
    assert stats.normaltest(noise[0].flatten()).pvalue > 0.001


def test_sobel_is_scipys():
    image = torch.rand(1, 1, 9, 9)
    expected = np.hypot(*(ndimage.sobel(image[0, 0].numpy(), axis, mode="nearest") for axis in (0, 1))) / 8
    np.testing.assert_allclose(only("sobel")(image)[0, 0], expected, atol=1e-3)


def test_thin_plate_moves_the_centre_by_up_to_a_tenth_of_the_side():
    across, down = (ramp[:, 12:36, 12:36] for ramp in moved_ramps(only("thin_plate")))
    source = ((across - 0.5) ** 2 + (down - 0.5) ** 2).flatten(1).argmin(1)
    shift = CENTRES[12 + source % 24] - 0.5
    assert shift.abs().max() < 0.1 + 1 / SIDE
    assert shift.std() == pytest.approx(0.1 / 3**0.5, rel=0.1)


@pytest.mark.parametrize("axis", [2, 3])
def test_thin_plate_is_kornias_warp_to_a_quarter_of_a_pixel(axis):
    ramp = torch.linspace(0, 1, 224).expand(16, 1, 224, 224).transpose(3, axis)
    anchors = torch.tensor([[-1.0, -1], [-1, 1], [1, -1], [1, 1], [0, 0]]).expand(16, 5, 2)
    moved = anchors + 0.2 * (2 * torch.rand(anchors.shape) - 1)
    plain, cover = (
        warp_image_tps(images, moved, *get_tps_transform(moved, anchors)) for images in (ramp, ramp**0)
    )
    torch.manual_seed(0)
    clear_of_the_edge = -torch.max_pool2d(-cover, 3, 1, 1) > 0.999
    assert (only("thin_plate")(ramp) - plain)[clear_of_the_edge].abs().max() < 0.25 / 224


def test_motion_blur_smears_along_a_line_at_any_angle():
    smear = only("motion_blur")(dot())[:, 0]
    torch.testing.assert_close(smear.sum((1, 2)), torch.ones(COUNT))
    down, across = torch.meshgrid(*[torch.arange(-24.0, 25)] * 2, indexing="ij")
    moment = (smear * torch.complex(across, down) ** 2).sum((1, 2))
    assert_uniform(moment.angle(), -np.pi, np.pi)
    assert moment.abs().mean() == pytest.approx((23**2 - 1) / 12, rel=0.1)  # the variance of a line of 23


def test_jigsaw_shuffles_whole_pieces():
    pieces = torch.arange(16.0).view(4, 4).repeat_interleave(3, 0).repeat_interleave(3, 1)
    shuffled = only("jigsaw")(pieces.expand(COUNT, 1, 12, 12))[:, 0]
    corners = shuffled[:, ::3, ::3]
    assert torch.equal(shuffled, corners.repeat_interleave(3, 1).repeat_interleave(3, 2))
    assert (corners.flatten(1).sort().values == torch.arange(16)).all()
    assert_even(corners[:, 0, 0].long(), 16)


def test_plasma_adds_a_smooth_field_of_varying_strength():
    field = only("plasma")(torch.full((COUNT, 1, 33, 33), 0.5))[:, 0] - 0.5
    strength = field.std((1, 2))
    assert (field.diff().std((1, 2)) / strength).median() < 0.7  # white noise has 1.41
    assert strength.quantile(0.9) > 4 * strength.quantile(0.1)
    assert abs(field.mean()) < 0.03


def test_randaugment_draws_three_for_each_image():
    choices = [lambda images, digit=digit: images * 10 + digit for digit in range(4)]
    numbers = torch.arange(COUNT + 1).view(-1, 1, 1, 1)
    history = randaugment(numbers, choices).flatten()
    assert torch.equal(history // 1000, numbers.flatten())
    assert_even(history // 100 % 10 * 16 + history // 10 % 10 * 4 + history % 10, 64)


@pytest.mark.parametrize("name", AUGMENTATIONS.names)
@pytest.mark.parametrize(("side", "size"), [(33, None), (48, 32)])
def test_every_augmentation_keeps_the_range_and_gives_the_view_size(name, side, size):
    changed = augment(torch.rand(3, 1, side, side), Views(augmentations=[name], size=size))
    assert changed.shape == (3, 1, size or side, size or side)
    assert changed.min() >= 0 and changed.max() <= 1 + 1e-6


def test_branches_and_local_crops():
    images = torch.rand(4, 1, 56, 56)
    first, second = SiameseViews(Views(branches="one"))(images, None)
    assert torch.equal(second, images) and not torch.equal(first, images)
    first, second, *local = SiameseViews(Views(), local_crops=6)(images, None)
    assert not torch.equal(second, images) and not torch.equal(first, second)
    assert [view.shape[-1] for view in local] == [24] * 6


def test_mixing_blends_labels_as_it_blends_pixels_and_keeps_unknowns():
    greys = torch.rand(50)
    targets = torch.stack([greys, greys.where(torch.arange(50) % 2 == 0, torch.nan)], dim=1)
    images, mixed = LabelledViews(False, mixing=0.5, distortion=0)(
        greys.view(-1, 1, 1, 1).expand(-1, 1, 8, 8), targets
    )
    torch.testing.assert_close(images.mean((1, 2, 3)), mixed[:, 0])
    assert not torch.allclose(mixed[:, 0], greys)
    assert torch.equal(mixed.isnan(), targets.isnan())


def test_the_gallery_starts_with_the_untouched_picture(tmp_path):
    draw_gallery(np.full((2, 32, 32), 77, np.uint8), Views(), tmp_path / "gallery.png")
    sheet = Image.open(tmp_path / "gallery.png")
    assert sheet.width == 128 * (len(AUGMENTATIONS.names) + 2)
    assert sheet.getpixel((60, 200)) == 77
