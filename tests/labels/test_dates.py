from datetime import date

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monai_siaug.errors import SiaugError
from monai_siaug.labels.dates import read_dates

FORMS = [
    "%Y-%m-%d", "%Y%m%d", "%Y/%m/%d 08:15", "%Y-%m-%dT23:59:01Z", "%d/%m/%Y", "%m/%d/%Y 1:05 PM", "%d.%m.%Y",
    "%m/%d/%y", "%d-%m-%y", "%y-%m-%d", "%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%A, %d %B %Y", "%d%b%Y",
]  # fmt: skip


def days_of(*cells, order=None):
    return read_dates(pd.Series(cells, name="date"), order).tolist()


@pytest.mark.parametrize("form", FORMS)
@given(days=st.lists(st.dates(date(1995, 1, 1), date(2025, 12, 31)), min_size=1, max_size=4))
def test_a_column_is_read_rightly_or_asked_about(form, days):
    cells = [day.strftime(form) for day in days]
    try:
        found = days_of(*cells)
    except SiaugError as stop:
        order = {"%d": "day_first", "%m": "month_first", "%y": "year_first"}[form[:2]]
        assert order in str(stop)
        assert "%y" in form or all(day.day <= 12 for day in days)
        found = days_of(*cells, order=order)
    assert found == [day.isoformat() for day in days]


def test_serial_numbers_other_languages_and_gaps():
    cells = ["45292", "45292,5", "1. März 2024", "3 août 2023", "20240101.0", "", "n/a"]
    assert days_of(*cells) == ["2024-01-01", "2024-01-01", "2024-03-01", "2023-08-03", "2024-01-01", "", ""]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["14/01/2023", "01/14/2023"], "row 1"),
        (["2023-02-30"], "not a date"),
        (["14/01/2023", "2023-02-03 00:00:00"], "swapped"),
    ],
)
def test_columns_without_a_reading(cells, message):
    with pytest.raises(SiaugError, match=message):
        days_of(*cells)


def test_only_a_run_that_needs_dates_stops_for_them(read):
    table = "file,Edema,date\na,1,01/02/2024\n"
    assert read(table).rows.date.tolist() == [""]
    with pytest.raises(SiaugError, match=r"2024-02-01 or 2024-01-02.*labels\.dates"):
        read(table, dated=True)
    assert read(table, dated=True, dates="month_first").rows.date.tolist() == ["2024-01-02"]
