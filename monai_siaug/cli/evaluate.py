"""siaug evaluate"""

import argparse
from contextlib import nullcontext
from datetime import datetime
from pathlib import Path

from monai_siaug import paths
from monai_siaug.cli.labels import add_label_options, label_settings
from monai_siaug.cli.stages import spread_over_processes, workspace_params
from monai_siaug.errors import SiaugError

DESCRIPTION = """Judge an exported model on newly labelled images, and write the validation report for them.
With no arguments, run the pipeline stage that compares this workspace's candidates."""
EXAMPLES = """examples:
  siaug evaluate classifier@prod --images /data/2025 --labels labels-2025.xlsx
  siaug evaluate model.onnx --images chest_xray/ -o children     (a folder per class)
  siaug evaluate models/classifier --images b/ --labels b.csv --other-site --rename Oedem=Edema
  siaug evaluate --scores vendor.csv     (beside the exported model, on this workspace's test set)

In a workspace, the `labels` section of params.yaml applies, and patients whom the model was trained
or chosen on are left out."""
EVALUATIONS = Path("evaluations")


def add_sample_options(parser: argparse.ArgumentParser, required: bool = False) -> None:
    add = parser.add_argument
    add("--images", type=Path, metavar="PATH", required=required, help="the folder of X-rays")
    add("--labels", type=Path, metavar="FILE", help="their label table; not needed with a folder per class")
    add("--other-site", action="store_true", help="these patient ids are unrelated to the model's own")
    add("--repo", default=".", help="the workspace or Git address that holds classifier@... (default: .)")
    add_label_options(parser)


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
    add("--scores", type=Path, metavar="FILE", help="another product's scores, to compare with the model's")
    add("-o", "--output", type=Path, metavar="DIR", help=f"default: a new folder in {EVALUATIONS}/")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    if (args.model and args.images) or (args.scores and (args.images or not args.labels)):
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


def _judge(args: argparse.Namespace) -> None:
    from monai_siaug.params import load_params
    from monai_siaug.params.evidence import Evaluate
    from monai_siaug.registry.subject import open_subject
    from monai_siaug.report.new_data import evaluate
    from monai_siaug.report.other_product import with_scores
    from monai_siaug.report.samples import held_out_sample, new_sample

    params = load_params() if paths.PARAMS.is_file() or not args.images else None
    output = args.output or EVALUATIONS / datetime.now().strftime("%Y-%m-%d_%H-%M-%S")
    if params and output.resolve() == paths.REPORTS.resolve():
        raise SiaugError(f"{paths.REPORTS} holds the pipeline's own evidence. Give -o another folder.")
    if args.scores and not args.scores.is_file():
        raise SiaugError(f"There is no file {args.scores}.")
    settings, subject = label_settings(args), open_subject(args.model or str(paths.CLASSIFIER), args.repo)
    with (
        nullcontext(held_out_sample(subject, params.data.named("train")[0]))
        if params and not args.images
        else new_sample(subject, args.images, args.labels, settings, args.other_site)
    ) as sample:
        if args.scores:
            sample = with_scores(sample, args.scores, subject.model.info.labels, settings)
        evaluate(subject, sample, output, (params.evaluate if params else Evaluate()).resamples)
