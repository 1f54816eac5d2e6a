"""Saving and loading classifiers and ensembles."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from monai_siaug.classifiers.classifier import Classifier, Ensemble, Scorer
from monai_siaug.classifiers.pooling import Pooling
from monai_siaug.encoders.loading import describe, described, read_weights
from monai_siaug.encoders.torch_files import load_whole, write_weights
from monai_siaug.errors import SiaugError
from monai_siaug.params.candidates import Candidate


def _description(scorer: Scorer) -> dict[str, Any]:
    if not isinstance(scorer, Classifier):
        return {"members": [_description(member) for member in scorer.classifiers]}
    return {
        "encoder": describe(scorer.encoder),
        "labels": scorer.labels,
        "size": scorer.size,
        "enlarged": scorer.enlarged,
        "pooling": asdict(scorer.pooling),
    }


def _classifier(record: dict[str, Any]) -> Classifier:
    encoder, pooling = described(record["encoder"]), Pooling(**record.get("pooling", {}))
    return Classifier(encoder, record["labels"], record["size"], record.get("enlarged"), pooling)


def save_classifier(scorer: Scorer, path: Path) -> None:
    write_weights(scorer, _description(scorer), path)


def load_classifier(path: Path | str) -> Scorer:
    """A model.pt, in evaluation mode."""
    record = read_weights(Path(path))
    if "members" not in record and "labels" not in record:
        raise SiaugError(f"{path} holds no classifier.")
    scorer = (
        Ensemble(list(map(_classifier, record["members"]))) if "members" in record else _classifier(record)
    )
    load_whole(scorer, record["weights"], Path(path))
    return scorer.eval()


def load_candidate(candidate: Candidate, labels: list[str]) -> Classifier:
    if not candidate.file.is_file():
        raise SiaugError(f"There is no {candidate.file}. Run `dvc repro` to train it.")
    (classifier,) = load_classifier(candidate.file).classifiers
    if classifier.labels != labels:
        raise SiaugError(
            f"{candidate.file} was trained on other labels than the splits hold. Run `dvc repro`."
        )
    return classifier
