"""siaug calibrate"""

import argparse
from pathlib import Path

from monai_siaug import paths
from monai_siaug.cli.evaluate import add_sample_options
from monai_siaug.cli.labels import label_settings
from monai_siaug.errors import SiaugError

DESCRIPTION = """Refit a model's calibration, thresholds and unfamiliarity limit to a site's labelled images,
without training, and show before and after on patients that the fit did not use."""
EXAMPLES = """examples:
  siaug calibrate classifier@prod --images /data/site-b --labels site-b.xlsx -o site-b.onnx
  siaug calibrate model.onnx --images b/ --labels b.csv -o new.onnx --sensitivity 0.9 --specificity Mass=0.95
  siaug registry register --model site-b.onnx

Without a target, those in the `export` section of params.yaml apply, or else the model's own."""


def _target(text: str) -> tuple[str, float]:
    finding, _, share = text.rpartition("=")
    try:
        if 0 < float(share) <= 1:
            return finding, float(share)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"write a share such as 0.9 or Edema=0.9, not '{text}'")


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "calibrate",
        help="refit calibration and thresholds to a new site, without training",
        description=DESCRIPTION,
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("model", metavar="MODEL", help="an .onnx file, a bundle folder, classifier@prod or classifier@v1.2.0")
    add_sample_options(parser, required=True)
    add("-o", "--output", type=Path, metavar="FILE", required=True, help="a new .onnx file")
    for name in ("sensitivity", "specificity"):
        add(
            f"--{name}",
            type=_target,
            action="append",
            default=[],
            metavar="[FINDING=]SHARE",
            help=f"the {name} that one finding's threshold must reach, or that of all the others",
        )
    parser.set_defaults(run=run)


def _wishes(args: argparse.Namespace, labels: list[str]) -> dict[str, dict[str, float]]:
    """A share without a finding is for every finding that no option names."""
    given = {"target_sensitivity": dict(args.sensitivity), "target_specificity": dict(args.specificity)}
    named = {name.casefold() for wish in given.values() for name in wish}
    for wish in given.values():
        if share := wish.pop("", None):
            wish |= {label: share for label in labels if label.casefold() not in named}
    return given


def run(args: argparse.Namespace) -> None:
    if args.output.suffix != ".onnx" or args.output.exists():
        raise SiaugError(f"-o must name an .onnx file that does not exist yet, which {args.output} is not.")
    from pydantic import ValidationError

    from monai_siaug.export.new_site import calibrate, own_wishes, summary
    from monai_siaug.params import load_params
    from monai_siaug.params.evidence import Export
    from monai_siaug.registry.subject import open_subject
    from monai_siaug.report.samples import new_sample

    params, labels = load_params() if paths.PARAMS.is_file() else None, label_settings(args)
    subject = open_subject(args.model, args.repo)
    info = subject.model.info
    try:
        choices = [Export.model_validate(_wishes(args, info.labels)), *([params.export] if params else [])]
    except ValidationError as error:
        raise SiaugError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
    wishes = next((each for each in choices if any(map(any, each.targets(info.labels)))), own_wishes(info))
    with new_sample(subject, args.images, args.labels, labels, args.other_site) as sample:
        for reason, count in sample.excluded.items():
            print(f"Left out, {reason}: {count:,}")
        print(sample.overlap.text)
        print(summary(calibrate(subject, sample.cohort, wishes, args.output)))
    print(f"Wrote {args.output}. To give it a version: siaug registry register --model {args.output}")
