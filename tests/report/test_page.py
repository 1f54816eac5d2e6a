from xml.etree import ElementTree

import pytest

from monai_siaug.report.page import inline_svg, plotting
from tests.report.workspace import HOSTILE


def titled(text):
    with plotting() as axes:
        axes.set_title(text)
        return inline_svg(axes)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("text", [HOSTILE, "胸水 & co"])
def test_text_in_a_plot_stays_text(text):
    assert text in ElementTree.fromstring(str(titled(text))).itertext()


def test_the_same_plot_is_the_same_bytes():
    assert titled("ROC") == titled("ROC")
