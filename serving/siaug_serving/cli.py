"""The `siaug-score` command: parsing and printing only."""

import argparse
import gc
import os
import re
import sys
import traceback
from collections.abc import Sequence

from monai_siaug.errors import SiaugError

DESCRIPTION = """\
Score chest X-rays, one row for each file. Running it again scores only what is new or changed.
For research only."""

EPILOG = """\
examples:
  siaug-score models/classifier /mnt/xrays -o scores.csv
  siaug-score model.onnx chest.dcm --heatmaps maps --embeddings features.npz
  siaug-score classifier@prod /mnt/xrays --repo /srv/workspace --if-new-model continue
  find /mnt/xrays -name '*.dcm' -print0 | siaug-score model.onnx - -o scores.jsonl
  siaug-score model.onnx https://pacs/dicom-web --days 14 --studies studies.csv --send PACS@pacs:104
  siaug-score model.onnx /mnt/archive --shard 2/8 -o scores-2.csv

status of a row:
  ok          probabilities and verdicts
  unfamiliar  unlike the training images: probabilities, but no verdicts
  skipped     not a frontal chest X-ray
  failed      could not be read; the message says why

exit code:
  0  nothing failed in this run
  1  some files failed
  2  could not run, or found no input
  4  the registry's Git remote is down, so the model last resolved was used
  5  some reports are not delivered yet; the next run tries again"""


def _shard(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)/(\d+)", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form i/n, such as 2/8")
    return int(match[1]), int(match[2])


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="siaug-score",
        description=DESCRIPTION,
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("model", metavar="MODEL", help="an .onnx file, a bundle folder, classifier@prod or classifier@v1.2.0")
    add(
        "inputs",
        metavar="INPUT",
        nargs="+",
        help="a file, a folder, a DICOMweb address, or - for a list on standard input",
    )
    add("-o", "--output", metavar="FILE", default="scores.csv", help=".csv or .jsonl (default: scores.csv)")
    add("--heatmaps", metavar="DIR", help="write where the model saw each finding, one PNG for each X-ray")
    add("--embeddings", metavar="FILE", help="write the features of each X-ray to this .npz file")
    add("--studies", metavar="FILE", help="also write one row for each study, with its accession number")
    add("--new-rows", metavar="FILE", help="also write the rows that are new since the last finished run")
    add("--new-studies", metavar="FILE", help="also write the studies that are new or changed since then")
    add("--sr", metavar="DIR", help="write a DICOM structured report for each study")
    add("--send", metavar="TARGET", help="send those reports to AE@host:port or a DICOMweb address")
    add("--captures", action="store_true", help="add the heat maps to --sr and --send, as secondary captures")
    add(
        "--days",
        metavar="N",
        type=_positive,
        help="search a DICOMweb input for the last N days' studies only",
    )
    add(
        "--if-new-model",
        choices=["stop", "continue", "restart"],
        default="stop",
        help="when the output holds another model's scores: stop (default); continue, with the new model "
        "for new files only; or restart, keeping the old scores under a dated name",
    )
    add("--repo", default=".", help="the workspace or Git address that holds classifier@... (default: .)")
    add("--shard", metavar="I/N", type=_shard, default=(1, 1), help="score only part I of N, counting from 1")
    add("--workers", metavar="N", type=_positive, help="processes (default: one for each usable core)")
    add("--timeout", metavar="SECONDS", type=_positive, default=120, help="for one file (default: 120)")
    return parser


def _run(args: argparse.Namespace) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # read when NumPy loads; each core has a worker
    gc.disable()  # what imports make is never garbage, and searching it takes a sixth of a short run
    from monai_siaug.storage.walk import look_up
    from siaug_serving.batch import score_files
    from siaug_serving.inputs import is_address, split_list
    from siaug_serving.model import Model

    gc.freeze()
    gc.enable()
    inputs = [name for name in args.inputs if name != "-"]
    for name in inputs:
        if not (is_address(name) or os.path.lexists(name) or look_up(name).changed):
            raise SiaugError(f"There is no file or folder {name!r}.")
    if "-" in args.inputs:
        inputs += split_list(sys.stdin.buffer.read())
    summary = score_files(
        Model(args.model, args.repo),
        inputs,
        args.output,
        heatmaps=args.heatmaps,
        embeddings=args.embeddings,
        studies=args.studies,
        new_rows=args.new_rows,
        new_studies=args.new_studies,
        sr=args.sr,
        send=args.send,
        captures=args.captures,
        days=args.days,
        shard=args.shard,
        if_new_model=args.if_new_model,
        workers=args.workers,
        timeout=args.timeout,
    )
    print(summary, file=sys.stderr)
    return summary.exit_code


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_intermixed_args(argv)
    try:
        return _run(args)
    except (SiaugError, OSError) as error:
        print(f"siaug-score: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        print("siaug-score: stopped. Run it again to continue.", file=sys.stderr)
        return 130
    except Exception:  # Python's own exit code, 1, would pass for "some files failed"
        traceback.print_exc()
    return 2
