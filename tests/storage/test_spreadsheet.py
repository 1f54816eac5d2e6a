import pytest
from hypothesis import given
from hypothesis import strategies as st

from monai_siaug.storage.spreadsheet import as_text


@pytest.mark.parametrize("cell", ["=1+1", "+1", "-A1", "@SUM(A1)", "\tx", "\rx", "  =1", "\uff1d1"])
def test_a_formula_gets_an_apostrophe(cell):
    assert as_text(cell) == "'" + cell


@pytest.mark.parametrize("cell", ["", "Pleural Effusion", "/a/b-c=d.dcm", "1.2.840", "a; b", "é"])
def test_ordinary_text_is_untouched(cell):
    assert as_text(cell) == cell


@given(st.text("=+-@; \ta"))
def test_no_cell_starts_a_formula_even_when_split_at_semicolons(text):
    safe = as_text(text)
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in safe.split(";"))
    assert safe.replace("'", "") == text
    assert as_text(safe) == safe
