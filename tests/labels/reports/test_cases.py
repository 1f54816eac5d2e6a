from pathlib import Path

import pandas as pd
import pytest

from monai_siaug.labels.reports.labelling import label_reports
from monai_siaug.labels.reports.vocabulary import load_vocabulary

ONLY_WHERE_NAMED = {"Lung Opacity", "Lung Lesion", "Pleural Other", "No Finding"}
KINDS = {
    title: [line.split("=>") for line in lines if line]
    for block in Path(__file__).with_name("cases.txt").read_text("utf-8").split("\n## ")[1:]
    for title, *lines in [block.splitlines()]
}


def expected(codes, names):
    wanted = dict.fromkeys(set(names) - ONLY_WHERE_NAMED, 0)
    for code in codes.split():
        start = code.strip("-?").replace("Eff", "PleuralE")
        [name] = [name for name in names if name.replace(" ", "").startswith(start)]
        wanted[name] = 0 if code[0] == "-" else -1 if code[-1] == "?" else 1
    return wanted


@pytest.mark.parametrize("kind", KINDS)
def test_sentences(kind):
    texts = pd.DataFrame({"report": [text.replace("¶", "\n") for text, _ in KINDS[kind]]})
    labels = label_reports(texts, load_vocabulary()).labels
    wrong = [
        f"{text}: {name} is {row[name]}, not {value}"
        for (text, codes), (_, row) in zip(KINDS[kind], labels.iterrows(), strict=True)
        for name, value in expected(codes, labels.columns).items()
        if row[name] != value
    ]
    assert not wrong, "\n".join(wrong)
