import pytest

from monai_siaug.labels.label_table import read_labels
from monai_siaug.params.labels import Labels


@pytest.fixture
def read(tmp_path):
    def read(content, name="labels.csv", dated=False, **settings):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_labels(tmp_path / name, Labels(**settings), dated)

    return read


def targets(table):
    """By label; -9 is unknown."""
    return {name[6:]: column.fillna(-9).tolist() for name, column in table.rows.filter(like="label:").items()}


def said(table):
    """Such as "Edema 10., Mass 011": a character per row, with a dot for unknown."""
    signs = {1: "1", 0: "0", -1: "?", -9: "."}
    return ", ".join(f"{name} {''.join(map(signs.get, values))}" for name, values in targets(table).items())
