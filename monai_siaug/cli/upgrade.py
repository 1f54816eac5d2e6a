"""siaug upgrade"""

import argparse


def add_parser(commands: argparse._SubParsersAction) -> None:
    summary = "bring a workspace of an earlier release up to this one, keeping your edits and results"
    parser = commands.add_parser("upgrade", help=summary, description=summary)
    parser.add_argument(
        "--take-new", action="store_true", help="set aside any file whose edits cannot be kept"
    )
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> None:
    from monai_siaug.workspace.upgrade import upgrade

    print(*upgrade(args.take_new), sep="\n")
