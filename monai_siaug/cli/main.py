"""The siaug command. Heavy imports wait until a command runs, so that --help is instant."""

import argparse
import atexit
import gc
import os
import sys

from monai_siaug.cli import (
    calibrate,
    evaluate,
    init,
    labels,
    monitor,
    registry,
    stages,
    studies,
    suggest,
    upgrade,
)
from monai_siaug.errors import SiaugError

EXAMPLES = """examples:
  siaug init my-site --images /archive/chest --labels labels.xlsx
  cd my-site && dvc repro
  siaug registry register && siaug registry promote v1.0.0 prod

For research only; not a medical device."""


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="siaug",
        description="Turn mostly unlabelled chest X-rays into a validated classifier.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for module in (init, labels, suggest, stages, evaluate, calibrate, registry, monitor, studies, upgrade):
        module.add_parser(commands)
    return parser


def main(arguments: list[str] | None = None) -> int:
    args = build_parser().parse_args(arguments)
    gc.set_threshold(10_000)  # or importing torch and MONAI spends seconds in the collector
    atexit.register(_skip_last_collection)
    try:
        args.run(args)
    except ModuleNotFoundError as error:
        extra = "registry" if args.command == "registry" else "train"
        return _fail(f"this needs {error.name}. Install monai-siaug with its [{extra}] extra.")
    except BrokenPipeError:  # the reader, such as head, has seen enough
        sys.stdout = None  # type: ignore[assignment]
    except (SiaugError, OSError) as error:
        return _fail(str(error))
    except KeyboardInterrupt:
        return 130
    return 0


def _skip_last_collection() -> None:
    """It takes seconds. Triton would then list each of its objects as a leak, after our last line."""
    gc.freeze()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def _fail(message: str) -> int:
    print(f"siaug: {message}", file=sys.stderr)
    return 2
