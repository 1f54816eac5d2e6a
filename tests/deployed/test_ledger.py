import sqlite3

import pytest

from monai_siaug.deployed.ledger import Ledger, Result, ledger_path
from monai_siaug.errors import SiaugError
from tests.deployed.ledgers import new_ledger


def test_a_reader_gets_each_models_last_word_on_each_image_and_changes_nothing(tmp_path):
    scores = tmp_path / "what? 100%.csv"
    with new_ledger(scores) as ledger:
        for status, model, image in [
            ("failed", "a", "x"),
            ("ok", "a", "x"),
            ("ok", "b", "x"),
            ("ok", "a", "y"),
        ]:
            ledger.save(Result(status, model, image, accession=ledger.pseudonym("00xy7")))
    before = ledger_path(scores).read_bytes()
    with Ledger.reading(scores) as ledger:
        assert list(ledger.latest(["id", "status"])) == [(2, "ok"), (3, "ok"), (4, "ok")]
        assert (
            set(ledger.latest(["accession"])) == {(ledger.pseudonym("XY7 "),)} != {(ledger.pseudonym("XY8"),)}
        )
        with pytest.raises(sqlite3.OperationalError, match="readonly"):
            ledger.save(Result("ok", "a", "z"))
    assert ledger_path(scores).read_bytes() == before and b"XY7" not in before.upper()


def test_a_missing_or_damaged_ledger_is_named(tmp_path):
    with (
        pytest.raises(SiaugError, match=r"scores\.csv\.state is missing"),
        Ledger.reading(tmp_path / "scores.csv"),
    ):
        pass
    ledger_path(tmp_path / "scores.csv").write_text("something else " * 100)
    with pytest.raises(SiaugError, match="not a database"), Ledger.reading(tmp_path / "scores.csv"):
        pass
