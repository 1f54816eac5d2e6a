"""siaug evaluate"""

import argparse
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from monai_siaug import paths
from monai_siaug.cli.stages import spread_over_processes, workspace_params
from monai_siaug.errors import SiaugError

if TYPE_CHECKING:
    from monai_siaug.params import Params
    from monai_siaug.params.labels import Labels

DESCRIPTION = """Judge an exported model on newly labelled images, and write the validation report for them.
With no arguments, run the pipeline stage that compares this workspace's candidates."""
EXAMPLES = """examples:
  siaug evaluate classifier@prod --images /data/2025 --labels labels-2025.xlsx
  siaug evaluate model.onnx --images chest_xray/ -o children     (a folder per class)
  siaug evaluate models/classifier --images b/ --labels b.csv --other-site --rename Oedem=Edema

In a workspace, the `labels` section of params.yaml applies, and patients whom the model was trained
or chosen on are left out."""
EVALUATIONS = Path("evaluations")


def _renaming(text: str) -> tuple[str, str]:
    theirs, equals, ours = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"write THEIRS=OURS, not '{text}'")
    return theirs, ours


def add_sample_options(parser: argparse.ArgumentParser, required: bool = False) -> None:
    add = parser.add_argument
    add("--images", type=Path, metavar="PATH", required=required, help="the folder of X-rays")
    add("--labels", type=Path, metavar="FILE", help="their label table; not needed with a folder per class")
    add(
        "--rename",
        type=_renaming,
        action="append",
        default=[],
        metavar="THEIRS=OURS",
        help="match a label to the model's",
    )
    add("--other-site", action="store_true", help="these patient ids are unrelated to the model's own")
    add("--repo", default=".", help="the workspace or Git address that holds classifier@... (default: .)")


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "evaluate",
        help="judge a model on newly labelled images (alone: compare the candidates)",
        description=DESCRIPTION,
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add(
        "model",
        nargs="?",
        metavar="MODEL",
        help="an .onnx file, a bundle folder, classifier@prod or classifier@v1.2.0",
    )
    add_sample_options(parser)
    add("-o", "--output", type=Path, metavar="DIR", help=f"default: a new folder in {EVALUATIONS}/")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    if args.model and args.images:
        _judge(args)
    elif any([args.model, args.images, args.labels, args.output, args.rename, args.other_site]):
        raise SiaugError(
            "New data needs both a model and images: siaug evaluate MODEL --images PATH --labels FILE"
        )
    else:
        params = workspace_params()  # before the slow import of torch
        spread_over_processes(params, ["evaluate"])

        from monai_siaug.selection.compare import compare

        compare(params)


def sample_settings(args: argparse.Namespace) -> tuple["Params | None", "Labels"]:
    """The workspace's parameters, if this is one, and how to read the label table."""
    from monai_siaug.params import load_params
    from monai_siaug.params.labels import Labels

    params = load_params() if paths.PARAMS.is_file() else None
    labels = params.labels if params else Labels()
    return params, labels.model_copy(update={"rename": labels.rename | dict(args.rename)})


def _judge(args: argparse.Namespace) -> None:
    from monai_siaug.params.evidence import Evaluate
    from monai_siaug.registry.subject import open_subject
    from monai_siaug.report.new_data import evaluate, new_sample

    params, labels = sample_settings(args)
    output = args.output or EVALUATIONS / datetime.now().strftime("%Y-%m-%d_%H-%M-%S")
    if params and output.resolve() == paths.REPORTS.resolve():
        raise SiaugError(f"{paths.REPORTS} holds the pipeline's own evidence. Give -o another folder.")
    subject = open_subject(args.model, args.repo)
    with new_sample(subject, args.images, args.labels, labels, args.other_site) as sample:
        evaluate(subject, sample, output, (params.evaluate if params else Evaluate()).resamples)
