"""siaug suggest"""

import argparse
from pathlib import Path

from monai_siaug.errors import SiaugError

DESCRIPTION = """Write a sheet of studies for a radiologist to label, and say what each finding still needs.
The studies are drawn at random, from validation and test patients first. Run it in a workspace."""
EXAMPLES = """examples:
  siaug suggest -n 200 -o round-2.xlsx"""


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "suggest",
        help="pick studies for a radiologist to label",
        description=DESCRIPTION,
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("-n", "--count", type=int, default=200, metavar="N", help="studies (default: 200)")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="XLSX", help="a new workbook")
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> None:
    from monai_siaug.params import load_params
    from monai_siaug.splits.suggest import suggest

    if args.count < 1:
        raise SiaugError("-n must be at least 1.")
    suggest(load_params(), args.count, args.output)
