import highdicom
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid

from monai_siaug.xray import UnreadableImage, read_xray
from tests.xray.files import PICTURE, TWELVE_BITS, error, image, item, lut, save

P = PICTURE.astype(np.int64)
RAMP = np.arange(256)
CURVE = np.rint(65535 * (RAMP / 255) ** 2).astype("<u2")
CURVED = CURVE[P] / 257
SQUEEZED = np.clip((P - 64) * 2, 0, 255)
SYNTAXES = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]


def u16(values):
    return values.astype("<u2")


def i16(values):
    return values.astype("<i2")


def window(black, white):
    return {"WindowCenter": (black + white + 1) / 2, "WindowWidth": white - black + 1}


def with_corner(values, corner):
    return np.where(np.add.outer(np.arange(40), np.arange(47, -1, -1)) < 5, corner, values)


CASES = {
    "negative slope": (u16(255 - P), {"RescaleSlope": -2, "RescaleIntercept": 510, **window(0, 510)}, P),
    "negative slope, no window": (u16(255 - P), {"RescaleSlope": -2, "RescaleIntercept": 0}, P),
    "slope 0": (u16(P), {"RescaleSlope": 0, **window(64, 191.5)}, SQUEEZED),
    "signed": (i16(P * 16 - 2048), {"BitsStored": 12, **window(-2048, 2032)}, P),
    "signed, full range": (i16(P * 257 - 32768), {}, P),
    "signed with junk above": (i16((P * 16 - 2048) & 0xFFF | 0x5000), {"BitsStored": 12}, P),
    "signed bytes": ((P - 128).astype("i1"), {}, P),
    "32 bits": ((P * 2**24 - 2**31).astype("<i4"), {}, P),
    "high bit 15": (u16(P * 256 + 5), {"BitsStored": 12, "HighBit": 15, **window(0, 4080)}, P),
    "wrong high bit": (u16(P * 16), {"BitsStored": 12, "HighBit": 15, **window(0, 4080)}, P),
    "exact window below 1": (
        u16(P),
        {"RescaleSlope": 0.001, "WindowCenter": 0.128, "WindowWidth": 0.128,
         "VOILUTFunction": "LINEAR_EXACT"},
        np.clip((P - 64) * 255 / 128, 0, 255),
    ),
    "width 1 is a threshold": (u16(P), {"WindowCenter": 100, "WindowWidth": 1}, 255 * (P >= 100)),
    "second window is usable": (u16(P), {"WindowCenter": [900, 128.25], "WindowWidth": [9, 128.5]}, SQUEEZED),
    "MONOCHROME1 after the window": (
        u16(P), {"PhotometricInterpretation": "MONOCHROME1", **window(0, 510)}, 255 - P / 2,
    ),
    "one inversion": (
        u16(255 - P), {"PhotometricInterpretation": "MONOCHROME1", "PresentationLUTShape": "INVERSE"}, P,
    ),
    "the shape wins": (
        u16(P), {"PhotometricInterpretation": "MONOCHROME1", "PresentationLUTShape": "IDENTITY"}, P,
    ),
    "Presentation LUT": (u16(P), {"PresentationLUTSequence": lut(CURVE)}, CURVED),
    "descending Modality LUT": (u16(255 - P), {"ModalityLUTSequence": lut(CURVE[::-1])}, CURVED),
    "Modality LUT on signed": (i16(P - 100), {"ModalityLUTSequence": lut(CURVE, -100)}, CURVED),
    "VOI LUT as US": (u16(P), {"VOILUTSequence": lut(CURVE, vr="US")}, CURVED),
    "VOI LUT beats the window": (u16(P), {"VOILUTSequence": lut(CURVE), **window(0, 99)}, CURVED),
    "VOI LUT from below 0": (
        u16(P), {"RescaleSlope": 1, "RescaleIntercept": -1024, "VOILUTSequence": lut(CURVE, -1024)}, CURVED,
    ),
    "VOI LUT from above 32767": (u16(P + 40000), {"VOILUTSequence": lut(CURVE, 40000)}, CURVED),
    "VOI LUT of 65536": (u16(P * 257), {"VOILUTSequence": lut(np.repeat(CURVE, 256))}, CURVED),
    "signed VOI LUT of 65536": (
        i16(P * 257 - 32768), {"VOILUTSequence": lut(np.repeat(CURVE, 256), -32768)}, CURVED,
    ),
    "odd count of bytes": (u16(P), {"VOILUTSequence": lut(RAMP[:255].astype("u1"), bits=8)}, P.clip(0, 254)),
    "bytes packed in US": (u16(P), {"VOILUTSequence": lut(RAMP.astype("u1"), bits=8, vr="US")}, P),
    "bytes in words": (u16(P), {"VOILUTSequence": lut(u16(255 - RAMP), bits=8)}, 255 - P),
    "a dim VOI LUT stays dim": (u16(P), {"VOILUTSequence": lut(u16(RAMP * 100))}, P * 100 / 257),
    "overstated depth": (u16(P), {"VOILUTSequence": lut(CURVE >> 4)}, CURVED),
    "understated depth": (u16(P), {"VOILUTSequence": lut(CURVE, bits=12)}, CURVED),
    "empty VOI LUT item": (u16(P), {"VOILUTSequence": item(), **window(64, 191.5)}, SQUEEZED),
    "padding above": (u16(with_corner(P, 4000)), {"PixelPaddingValue": 4000}, with_corner(P, 255)),
    "padding range below": (
        i16(with_corner(P + 50, P % 7 - 2000)),
        {"PixelPaddingValue": -2000, "PixelPaddingRangeLimit": -1990},
        with_corner(P, 0),
    ),
    "padding inside the range": (u16(P), {"PixelPaddingValue": 100}, P),
    "functional groups": (
        u16(P),
        {
            "SharedFunctionalGroupsSequence": item(
                PixelValueTransformationSequence=item(RescaleSlope=2, RescaleIntercept=10)
            ),
            "PerFrameFunctionalGroupsSequence": item(FrameVOILUTSequence=item(**window(138, 393))),
        },
        SQUEEZED,
    ),
}  # fmt: skip


@pytest.mark.parametrize("syntax", SYNTAXES, ids=["explicit", "implicit"])
@pytest.mark.parametrize("case", CASES)
def test_known_picture(case, syntax, tmp_path):
    stored, tags, expected = CASES[case]
    assert error(save(image(stored, syntax, **tags), tmp_path), expected) < 0.1


def test_big_endian_lut(tmp_path):
    dataset = image(P.astype(">u2"), uid.ExplicitVRBigEndian, VOILUTSequence=lut(CURVE.astype(">u2")))
    assert error(save(dataset, tmp_path), CURVED) < 0.1


@pytest.mark.parametrize(("written", "expected"), [(b"128,25", SQUEEZED), (b"n/a   ", P), (b"NaN   ", P)])
def test_malformed_window(written, expected, tmp_path):
    path = save(image(u16(P), **window(64, 191.5)), tmp_path)
    path.write_bytes(path.read_bytes().replace(b"128.25", written))
    assert error(path, expected) < 0.1


@pytest.mark.parametrize(
    ("stored", "tags", "reason"),
    [
        (TWELVE_BITS * 0 + 7, {}, "blank"),
        (u16(with_corner(P * 0 + 7, 0)), {"PixelPaddingValue": 0}, "blank"),
        (TWELVE_BITS, {"ModalityLUTSequence": lut(CURVE * 0)}, "blank"),
        (TWELVE_BITS, {"ModalityLUTSequence": item(ModalityLUTType="US")}, "Modality LUT"),
        (TWELVE_BITS, {"PhotometricInterpretation": ""}, "Photometric"),
    ],
)
def test_no_picture_to_trust(stored, tags, reason, tmp_path):
    with pytest.raises(UnreadableImage, match=reason):
        read_xray(save(image(stored, **tags), tmp_path))


@given(
    bits=st.integers(8, 16),
    signed=st.booleans(),
    slope=st.sampled_from([1, 0.25, 2.5, 7]),
    intercept=st.integers(-2000, 2000),
    middle=st.floats(0.2, 0.8),
    spread=st.floats(0.1, 2),
    function=st.sampled_from(["LINEAR", "LINEAR_EXACT", "SIGMOID"]),
    photometric=st.sampled_from(["MONOCHROME1", "MONOCHROME2"]),
)
def test_agrees_with_highdicom(
    tmp_path_factory, bits, signed, slope, intercept, middle, spread, function, photometric
):
    low = -(2 ** (bits - 1)) if signed else 0
    stored = (
        np.random.default_rng(bits).integers(low, low + 2**bits, (9, 11)).astype("<i2" if signed else "<u2")
    )
    dataset = image(
        stored,
        BitsStored=bits,
        PhotometricInterpretation=photometric,
        RescaleSlope=slope,
        RescaleIntercept=intercept,
        WindowCenter=round((low + middle * 2**bits) * slope + intercept, 1),
        WindowWidth=round(spread * 2**bits * slope, 1),
        VOILUTFunction=function,
    )
    path = save(dataset, tmp_path_factory.getbasetemp())
    # In two steps: in one, highdicom moves the window to stored units, where LINEAR's "width - 1" differs.
    rescaled = highdicom.imread(path).get_frame(1, apply_voi_transform=False, apply_presentation_lut=False)
    theirs = highdicom.pixels.apply_voi_window(
        rescaled, dataset.WindowCenter, dataset.WindowWidth, function, invert=photometric == "MONOCHROME1"
    )
    assert error(path, theirs * 255) < 0.01
