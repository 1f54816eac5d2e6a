"""`siaug registry`: versions and stages of the exported classifier."""

import argparse
from pathlib import Path

EXAMPLES = """examples:
  siaug registry register
  siaug registry register --model site-b.onnx
  siaug registry promote v1.0.0 prod
  siaug registry promote v1.1.0 prod --override "Reads 320 px; compared on the audit set"
  siaug registry rollback prod
  siaug registry list
  siaug registry get prod -o model.onnx
"""
SHARE = "To share this: dvc push --all-tags && git push --follow-tags"
SHARED = "The Git remote has this change already."


def _register(args: argparse.Namespace) -> None:
    from monai_siaug.registry.register import register

    print(f"Registered classifier@{register(args.version, args.model)}.\n{SHARE}")


def _promote(args: argparse.Namespace) -> None:
    from monai_siaug.params import load_params
    from monai_siaug.registry.stages import promote

    version, pushed, checks = promote(args.version, args.stage, load_params(), args.override)
    print(*checks, f"classifier@{args.stage} is now {version.name}.", SHARED if pushed else SHARE, sep="\n")


def _rollback(args: argparse.Namespace) -> None:
    from monai_siaug.registry.stages import rollback

    version, pushed, _ = rollback(args.stage, args.reason)
    print(f"classifier@{args.stage} is {version.name} again.", SHARED if pushed else SHARE, sep="\n")


def _list(args: argparse.Namespace) -> None:
    from monai_siaug.registry.listing import listing

    print(listing(args.repo))


def _get(args: argparse.Namespace) -> None:
    from monai_siaug.registry.fetch import get

    print(f"Wrote classifier@{get(args.model, args.output, args.repo).name} to {args.output}.")


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "registry",
        help="version the exported model and move it through stages",
        description="The model registry: Git tags name versions and stages, and DVC holds the files.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def action(name: str, summary: str, run: object) -> argparse.ArgumentParser:
        added = actions.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        added.set_defaults(run=run)
        return added

    register = action("register", "give the exported and committed model a version", _register)
    register.add_argument("version", nargs="?", help="such as v1.2.0 (default: the next minor version)")
    register.add_argument("--model", type=Path, metavar="FILE", help="a file from `siaug calibrate` instead")

    promote = action("promote", "put a version in a stage, if it passes the gate in params.yaml", _promote)
    promote.add_argument("version", help="a version, or the stage that holds it")
    promote.add_argument("stage", help="such as prod")
    promote.add_argument("--override", metavar="REASON", help="promote despite the gate, and record why")

    rollback = action("rollback", "give a stage back to the version that held it before", _rollback)
    rollback.add_argument("stage", nargs="?", default="prod", help="default: prod")
    rollback.add_argument("--reason", help="kept in the tag")

    listing = action("list", "show versions, stages and metrics", _list)

    get = action("get", "copy a registered model, checking its hashes", _get)
    get.add_argument("model", help="a version or a stage, such as v1.2.0 or classifier@prod")
    get.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        help="a new .onnx file, or a new folder for the whole bundle",
    )
    for reader in (listing, get):
        reader.add_argument("--repo", default=".", help="a workspace, a clone or a Git URL (default: here)")
