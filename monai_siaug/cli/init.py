"""siaug init"""

import argparse
import shlex
import shutil
import sysconfig
from pathlib import Path

from monai_siaug.cli.labels import add_label_options, label_settings
from monai_siaug.errors import SiaugError

EXAMPLES = """examples:
  siaug init trial
  siaug init my-site --images /archive/chest --labels labels.xlsx
  siaug init my-site --images chest --labels labels.csv --external other-site other-site.csv
  siaug init my-site --images chest --reports reports.csv --encoder hf:facebook/dinov2-small
  siaug init paper --preset paper --images mimic-cxr-jpg --external chexpert --external vindr-cxr"""
TABLES = {
    "labels": "a CSV or Excel table of a radiologist's labels",
    "reports": "a table of report text, for training only",
    "weak_labels": "another labeller's table, for training only",
}


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "init",
        help="make a workspace where `dvc repro` runs",
        description="Make a Git and DVC workspace. Without --images it trains on drawn phantoms.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
    parser.add_argument(
        "--images", type=Path, metavar="PATH", help="the X-rays, labelled or not; read in place"
    )
    for option, meaning in TABLES.items():
        flag, summary = "--" + option.replace("_", "-"), f"{meaning}; may be repeated"
        parser.add_argument(flag, type=Path, action="append", default=[], metavar="FILE", help=summary)
    parser.add_argument(
        "--external",
        type=Path,
        nargs="+",
        action="append",
        default=[],
        metavar=("PATH", "FILE"),
        help="another site's images and label table, to test on; may be repeated",
    )
    parser.add_argument(
        "--preset",
        choices=["demo", "cpu", "gpu", "paper"],
        help="starting values for params.yaml (default: gpu or cpu, as found; demo without --images)",
    )
    parser.add_argument(
        "--encoder",
        action="append",
        default=[],
        metavar="E",
        help="resnet18, resnet50, timm:NAME, hf:OWNER/NAME, a folder or an encoder.pt; may be repeated",
    )
    parser.add_argument("--no-pretrain", action="store_true", help="skip self-supervised pretraining")
    parser.add_argument("--minutes", type=float, metavar="N", help="shorten training to fit (default: 45)")
    add_label_options(parser)
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> None:
    from monai_siaug.workspace.create import Site, Wishes, create_workspace

    tables = {option: getattr(args, option) for option in TABLES}
    if not args.images and (any(tables.values()) or args.external):
        raise SiaugError("Tables and --external need --images, the folder of X-rays to train on.")
    if args.minutes is not None and not (args.images and args.minutes > 0):
        raise SiaugError("--minutes needs a number above 0, and --images to count.")
    if any(len(site) > 2 for site in args.external):
        raise SiaugError("--external takes a folder and at most one table. Repeat it for each site.")
    sites = [Site(args.images, tables)] if args.images else []
    sites += [Site(images, {"labels": labels}) for images, *labels in args.external]
    labels = label_settings(args).model_dump(mode="json", exclude_defaults=True)
    if args.vocabulary:
        labels["vocabulary"] = str(args.vocabulary.resolve())
    wishes = Wishes(args.preset, args.encoder, not args.no_pretrain, args.minutes, labels)
    told = create_workspace(args.folder, sites, wishes)
    steps = [f"cd {shlex.quote(str(args.folder))}", "dvc repro"]
    if not shutil.which("siaug"):  # DVC finds the stages' command on PATH
        steps.insert(0, f'export PATH={shlex.quote(sysconfig.get_path("scripts"))}:"$PATH"')
    print(f"{told} Next:", *steps, sep="\n  ")
