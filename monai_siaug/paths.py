"""Where a workspace keeps things, relative to its root. Commands run from that root."""

from pathlib import Path

PARAMS = Path("params.yaml")
BUNDLES = Path("bundles")

DATA = Path("data")
PHANTOMS = DATA / "phantoms"
LISTING = DATA / "listing.parquet"
CODE = DATA / "code"
ENCODER_RECORD = DATA / "encoders.json"
FEATURES = DATA / "features"
STORE = DATA / "store"
SPLITS = DATA / "splits"
PREDICTIONS = DATA / "predictions"

MODELS = Path("models")
ENCODERS = MODELS / "encoders"
CANDIDATES = MODELS / "candidates"
DISTILLED = MODELS / "distilled"  # apart from the other candidates, since its stage depends on their folder
CHECKPOINTS = MODELS / ".checkpoints"
STUDY_CELLS = MODELS / "studies"
CLASSIFIER = MODELS / "classifier"
ONNX_IN_BUNDLE = Path("models/model.onnx")

REPORTS = Path("reports")
COHORT = REPORTS / "cohort.json"
COMPARISON = REPORTS / "candidates.json"
METRICS = REPORTS / "metrics.json"
REPORT = REPORTS / "report.html"
STUDY_TABLES = REPORTS / "studies"
STUDY_PAGE = STUDY_TABLES / "index.html"


def candidate(name: str) -> Path:
    return DISTILLED if name == DISTILLED.name else CANDIDATES / name
