import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from monai_siaug.encoders.resnet_shortcuts import Conv3x3, folded_stem


@pytest.mark.parametrize("shape", [(32, 32), (34, 48)])
def test_the_folded_stem_is_the_plain_convolution(shape):
    image, weight = torch.randn(2, 1, *shape).double(), torch.randn(4, 1, 7, 7).double()
    torch.testing.assert_close(folded_stem(image, weight), F.conv2d(image, weight, stride=2, padding=3))


@given(st.integers(1, 5), st.integers(1, 5), st.sampled_from([1, 2]), st.booleans())
def test_small_maps_give_the_plain_convolution_and_its_gradients(rows, columns, stride, bias):
    layer = Conv3x3(3, 4, 3, stride, padding=1, bias=bias).double()
    maps = torch.randn(2, 3, rows, columns, dtype=torch.double, requires_grad=True)
    found, plain = (
        (output, *torch.autograd.grad(output.square().sum(), [maps, *layer.parameters()]))
        for output in (layer(maps), F.conv2d(maps, layer.weight, layer.bias, stride, padding=1))
    )
    torch.testing.assert_close(found, plain)
