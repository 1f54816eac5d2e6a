"""Saving and loading classifiers and ensembles."""

import json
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


def _built(record: dict[str, Any]) -> Scorer:
    return Ensemble(list(map(_classifier, record["members"]))) if "members" in record else _classifier(record)


def load_classifier(path: Path | str) -> Scorer:
    """A model.pt, in evaluation mode."""
    record = read_weights(Path(path))
    if "members" not in record and "labels" not in record:
        raise SiaugError(f"{path} holds no classifier.")
    scorer = _built(record)
    load_whole(scorer, record["weights"], Path(path))
    return scorer.eval()


def architecture(path: Path) -> str:
    """A model.pt's network without its weights or patients, as JSON text, which MONAI never evaluates."""
    record = read_weights(path)
    del record["weights"]
    for member in record.get("members", [record]):
        member["encoder"]["seen"] = None
    return json.dumps(record)


def untrained_classifier(description: str) -> Scorer:
    """The network that `architecture` describes, for MONAI's tools to load a model.pt into."""
    return _built(json.loads(description)).eval()


def load_candidate(candidate: Candidate, labels: list[str]) -> Classifier:
    if not candidate.file.is_file():
        raise SiaugError(f"There is no {candidate.file}. Run `dvc repro` to train it.")
    (classifier,) = load_classifier(candidate.file).classifiers
    if classifier.labels != labels:
        raise SiaugError(
            f"{candidate.file} was trained on other labels than the splits hold. Run `dvc repro`."
        )
    return classifier
