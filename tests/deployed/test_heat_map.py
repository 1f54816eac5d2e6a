import numpy as np

from monai_siaug.deployed.heat_map import paint_heat_map

PICTURE = np.full((64, 64), 100, np.uint8)


def test_the_tint_peaks_where_the_map_does():
    activation = np.zeros((4, 4))
    activation[0, 3] = 2
    painted = np.asarray(paint_heat_map(PICTURE, activation)).astype(int)
    row, column = np.unravel_index(painted[..., 0].argmax(), PICTURE.shape)
    assert row < 16 and column >= 48
    assert (painted[48:, :16] == 100).all()


def test_evidence_against_a_label_leaves_the_picture_grey():
    assert (np.asarray(paint_heat_map(PICTURE, -np.ones((4, 4)))) == 100).all()
