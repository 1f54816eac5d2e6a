"""Tables joined to files."""

import pandas as pd
import pytest

from monai_siaug.errors import SiaugError
from monai_siaug.labels.attach import attach, with_paths
from monai_siaug.params.labels import Labels


@pytest.fixture
def join(read, tmp_path):
    def join(ids, *contents, **settings):
        """File n is called <id>.dcm, and has that id as its accession number."""
        files = pd.DataFrame({"path": [f"{name}.dcm" for name in ids], "accession_number": ids})
        tables = [read(content, f"{n}.csv", **settings) for n, content in enumerate(contents)]
        tables = [with_paths(table, files.path, tmp_path, Labels(**settings)) for table in tables]
        return attach(files, tables, Labels(**settings))

    return join


def table(key, ids):
    return f"{key},Mass\n" + "".join(f"{name},{n % 2}\n" for n, name in enumerate(ids))


GOOD = [f"K{n}X" for n in range(100, 200)]


@pytest.mark.parametrize("key", ["file", "accession"])
@pytest.mark.parametrize(
    ("true", "written", "cause"),
    [
        (["0042"], ["42"], "leading zeros"),
        (["4412070007919003"], ["4412070007919000"], "rounded"),
        (["4412070007919097"], ["4412070007919100"], "rounded"),
        (["24-001", "24-002"], ["24001", "24002"], "punctuation"),
        (["CR7001", "CR7002"], ["7001", "7002"], "prefix"),
    ],
)
def test_even_a_few_rows_lost_to_one_cause_stop_the_run(join, key, true, written, cause):
    with pytest.raises(SiaugError, match=f"Row 102 has '{written[0]}'.*{true[0]}.*{cause}"):
        join(GOOD + true, table(key, GOOD + written))


@pytest.mark.parametrize("key", ["file", "accession"])
def test_many_lost_rows_stop_the_run_and_a_few_do_not(join, key):
    assert join(GOOD[4:], table(key, GOOD))[1].key.tolist() == GOOD[:4]
    with pytest.raises(SiaugError, match=r"6 of 100.*labels\.max_unmatched"):
        join(GOOD[6:], table(key, GOOD))
    assert len(join(GOOD[60:], table(key, GOOD), max_unmatched=1)[1]) == 60


def test_tables_with_different_keys_and_labels_add_up(join):
    told, orphans = join(
        ["A", "B", "C"], "file,Mass,mrn\nA,1,007\nB,0,8\n", "accession,Edema,Mass,mrn\nA,0,1,7\nC,1,0,9\n"
    )
    assert told[["label:Edema", "label:Mass"]].fillna(-9).to_numpy().tolist() == [[0, 1], [-9, 0], [1, 0]]
    assert told.patient.tolist() == ["007", "8", "9"]
    assert told.keyed_by.tolist() == ["file", "file", "accession_number"]
    assert orphans.empty


def test_tables_that_disagree(join):
    tables = [f"{key},Mass\nA,{value}\n" for key, value in [("file", 1), ("accession", 1), ("file", 0)]]
    with pytest.raises(SiaugError, match=r"0\.csv, row 2, and .*2\.csv, row 2.*A\.dcm.*labels\.disagreement"):
        join(["A"], *tables)
    settled = [join(["A"], *tables, disagreement=rule)[0]["label:Mass"][0] for rule in ("majority", "last")]
    assert settled == [1, 0]
    with pytest.raises(SiaugError, match="differ in split"):
        join(["A"], "file,Mass,split\nA,1,train\n", "file,Mass,split\nA,1,test\n", disagreement="last")
