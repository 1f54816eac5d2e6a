"""siaug evaluate"""

import argparse
from datetime import datetime
from pathlib import Path

from monai_siaug.cli.stages import spread_over_processes
from monai_siaug.errors import SiaugError

DESCRIPTION = """Judge an exported model on newly labelled images, and write the validation report for them.
With no arguments, run the pipeline stage that compares this workspace's candidates."""
EXAMPLES = """examples:
  siaug evaluate classifier@prod --images /data/2025 --labels labels-2025.xlsx
  siaug evaluate model.onnx --images chest_xray/ -o children     (a folder per class)
  siaug evaluate models/classifier --images b/ --labels b.csv --other-site --rename Oedem=Edema

In a workspace, the `labels` section of params.yaml applies, and patients whom training or validation
used are left out."""
EVALUATIONS = Path("evaluations")


def _renaming(text: str) -> tuple[str, str]:
    theirs, equals, ours = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"write THEIRS=OURS, not '{text}'")
    return theirs, ours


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
    add("--images", type=Path, metavar="PATH", help="the folder of X-rays")
    add("--labels", type=Path, metavar="FILE", help="their label table; not needed with a folder per class")
    add("-o", "--output", type=Path, metavar="DIR", help=f"default: a new folder in {EVALUATIONS}/")
    add(
        "--rename",
        type=_renaming,
        action="append",
        default=[],
        metavar="THEIRS=OURS",
        help="match a label to the model's",
    )
    add("--other-site", action="store_true", help="these patient ids are unrelated to the workspace's")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    if args.model and args.images:
        _new_data(args)
    elif any([args.model, args.images, args.labels, args.output, args.rename, args.other_site]):
        raise SiaugError(
            "New data needs both a model and images: siaug evaluate MODEL --images PATH --labels FILE"
        )
    else:
        from monai_siaug.params import load_params

        params = load_params()  # before the slow import of torch
        spread_over_processes(params, ["evaluate"])

        from monai_siaug.selection.compare import compare

        compare(params)


def _new_data(args: argparse.Namespace) -> None:
    from monai_siaug import paths
    from monai_siaug.params import load_params
    from monai_siaug.params.evidence import Evaluate
    from monai_siaug.params.labels import Labels
    from monai_siaug.report.new_data import evaluate_new_data

    params = load_params() if paths.PARAMS.is_file() else None
    labels, settings = (params.labels, params.evaluate) if params else (Labels(), Evaluate())
    labels = labels.model_copy(update={"rename": labels.rename | dict(args.rename)})
    output = args.output or EVALUATIONS / datetime.now().strftime("%Y-%m-%d_%H-%M-%S")
    if params and output.resolve() == paths.REPORTS.resolve():
        raise SiaugError(f"{paths.REPORTS} holds the pipeline's own evidence. Give -o another folder.")

    model = Path(args.model)
    if args.model.startswith("classifier@") and not model.exists():
        from monai_siaug.registry.fetch import fetch_model

        model = fetch_model(args.model)
    evaluate_new_data(model, args.images, args.labels, output, labels, settings.resamples, args.other_site)
