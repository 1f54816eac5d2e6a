"""siaug init"""

import argparse
import shlex
import shutil
import sysconfig
from pathlib import Path

from monai_siaug.errors import SiaugError

EXAMPLES = """examples:
  siaug init trial
  siaug init my-site --images /archive/chest --labels labels.xlsx
  siaug init my-site --images chest --labels labels.csv --external other-site other-site.csv
  siaug init paper --preset paper --images mimic-cxr-jpg --external chexpert --external vindr-cxr"""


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
    parser.add_argument("--labels", type=Path, metavar="FILE", help="a CSV or Excel table of labels")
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
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> None:
    from monai_siaug.workspace.create import create_workspace

    if not args.images and (args.labels or args.external):
        raise SiaugError("--labels and --external need --images, the folder of X-rays to train on.")
    if any(len(site) > 2 for site in args.external):
        raise SiaugError("--external takes a folder and at most one table. Repeat it for each site.")
    sources = (
        [[args.images, args.labels], *([*site, None][:2] for site in args.external)] if args.images else []
    )
    preset = create_workspace(args.folder, [(images, labels) for images, labels in sources], args.preset)
    steps = [f"cd {shlex.quote(str(args.folder))}", "dvc repro"]
    if not shutil.which("siaug"):  # DVC finds the stages' command on PATH
        steps.insert(0, f'export PATH={shlex.quote(sysconfig.get_path("scripts"))}:"$PATH"')
    print(f"Made a workspace with the {preset} preset. Next:", *steps, sep="\n  ")
