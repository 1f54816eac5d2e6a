import re
from pathlib import Path

import pandas as pd
import pytest

from monai_siaug.errors import SiaugError
from monai_siaug.labels.reports.labelling import label_reports, text_columns
from monai_siaug.labels.reports.phrases import forms_of
from monai_siaug.labels.reports.vocabulary import load_vocabulary

MANUAL = Path(__file__).parents[3] / "docs/report-labels.md"


def load(tmp_path, text):
    (path := tmp_path / "own.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_vocabulary(path)


def label(vocabulary, *reports):
    return label_reports(pd.DataFrame({"report": reports}), vocabulary).labels


def documented(word):
    [example] = [
        each for each in re.findall(r"```yaml\n(.*?)```", MANUAL.read_text("utf-8"), re.S) if word in each
    ]
    return example


def test_choices():
    forms = {" ".join(words) for words in forms_of("(Left|right|) (o|)édema(|s)-(x(y|z))")}
    assert len(forms) == 24
    assert {"left oedemas xy", "edema xz"} < forms


def test_the_manuals_own_findings(tmp_path):
    labels = label(
        load(tmp_path, documented("Scoliosis")),
        "Mild dextroscoliosis. Wet lungs.",
        "No scoliosis or rib fractures.",
        "Pneumonia is on the cards. Two rib fractures.",
    )
    assert labels.Scoliosis.tolist() == [1, 0, 0]
    assert labels.Edema.tolist() == [1, 0, 0]
    assert labels.Pneumonia.tolist() == [0, 0, -1]
    assert labels["Rib Fracture"].tolist() == labels.Fracture.tolist() == [0, 0, 1]


def test_a_new_finding_takes_nothing_from_ours(tmp_path):
    own = """findings:
      Large Aorta: {parts: [aorta], states: [enlarged]}
      Tension: {phrases: [tension pneumothorax]}
      Goitre: {phrases: [thyroid mass]}"""
    reports = ["The heart is enlarged.", "Enlarged aorta.", "Tension pneumothorax.", "Thyroid mass."]
    labels = label(load(tmp_path, own), *reports)
    assert [list(row.index[row == 1]) for _, row in labels.iterrows()] == [
        ["Cardiomegaly"],
        ["Large Aorta"],
        ["Pneumothorax", "Tension"],
        ["Goitre"],
    ]


def test_the_manuals_language(tmp_path):
    vocabulary = load(tmp_path, documented("German"))
    labels = label(
        vocabulary,
        "Fragestellung: Pneumothorax?\nBefund: Kein Pneumothorax oder Erguss. Das Herz ist vergrößert.",
        "Verdacht auf Pneumothorax, aber kleine Ergüsse beidseits.",
        "Ein Pneumothorax ist nicht nachweisbar.",
        "No pneumothorax. Small effusion.",
    )
    assert labels.Pneumothorax.tolist() == [0, -1, 0, 0]
    assert labels["Pleural Effusion"].tolist() == [0, 1, 0, 1]
    assert labels.Cardiomegaly.tolist() == [1, 0, 0, 0]
    assert labels.Pneumonia.isna().tolist() == [True, True, True, False]  # it has no German words
    assert labels["No Finding"].isna().tolist() == [False, False, True, False]
    assert text_columns(["Befund", "Fragestellung"], vocabulary) == ["Befund"]
    with pytest.raises(SiaugError, match="not in English"):
        label(vocabulary, "Pas de pneumothorax.")


def test_a_language_without_spaces(tmp_path):
    own = "language: Chinese\nfindings: {Pneumothorax: {phrases: [气胸]}}\ncues: {absent: {before: [未见]}}"
    assert label(load(tmp_path, own), "未见气胸。", "右侧气胸。").Pneumothorax.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("findings: {X: {phrases: ['(a+)+$']}}", "not plain words"),
        ("findings: {X: {phrases: ['granulom*']}}", "not plain words"),
        ("findings: {X: {phrases: ['(a|b']}}", "not plain words"),
        ("findings: {X: {phrases: ['(a|)']}}", "from 1 to 12 words"),
        (f"findings: {{X: {{phrases: ['{'(a|b)' * 60}']}}}}", "wordings"),
        (f"findings: {{X: {{phrases: [{('x' + '(a|b)' * 14 + ',') * 50}]}}}}", "wordings in all"),
        ("findings: {X: {phrase: [x]}}", r"findings\.X\.phrase"),
        ("findings: {X: {}}", "needs phrases"),
        ("findings: {X: {includes: [Y]}}", "'Y', which is not a finding"),
        ("findings: {normal: {phrases: [fine]}}", r"words\.normal"),
        ("cues: {negation: {before: [x]}}", "'absent'"),
        ("a: &a [x, x]\nb: [*a, *a]", "aliases"),
        ("[" * 2000, "nested"),
        ("findings: {", "not YAML"),
        ("- x", "top level"),
        (b"common: \xff\xfd", "not YAML"),
        ("#" * 300_000, "larger than"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_vocabulary_is_refused(tmp_path, text, cause):
    with pytest.raises(SiaugError, match=rf"own\.yaml.*{cause}"):
        load(tmp_path, text)
