"""What the classifier bundle runs."""

import sys

from monai_siaug.errors import SiaugError
from siaug_serving.batch import score_files
from siaug_serving.model import Model


def score_folder(bundle_root: str, dataset_dir: str | None, output_file: str) -> None:
    if dataset_dir is None:
        raise SiaugError("There is nothing to score. Set --dataset_dir to a folder of chest X-rays.")
    summary = score_files(Model(bundle_root), [dataset_dir], output_file)
    print(summary, file=sys.stderr)
    if summary.exit_code:
        raise SystemExit(summary.exit_code)
