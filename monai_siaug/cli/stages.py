"""One command per stage of dvc.yaml. Each also works without DVC."""

import argparse
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.storage.locking import sole_writer

if TYPE_CHECKING:
    from monai_siaug.params import Params
    from monai_siaug.params.candidates import Candidate, Pretraining

# Each stage's help line, and the module with a function of its name.
STAGES = {
    "scan": ("check params.yaml and the encoders, list the files and read the label tables", "ingest.scan"),
    "ingest": ("decode new and changed files into the pixel store", "ingest.stage"),
    "split": ("assign patients to training, validation and test", "splits.stage"),
    "export": ("write the winner as a bundle with an ONNX file", "export.stage"),
    "report": ("measure the exported file and write the report", "report.stage"),
}
# Each training command's help line, and the recipes of the candidates that it trains.
TRAINING = {
    "pretrain": ("train the encoders without labels", ()),
    "train": ("probe, fine-tune and train the baselines", ("frozen", "probe", "finetune", "baseline")),
    "probe": ("fit a linear head on each frozen encoder", ("frozen", "probe")),
    "finetune": ("train each whole pretrained classifier", ("finetune",)),
    "baseline": ("train the supervised baselines", ("baseline",)),
    "distil": ("merge the fine-tuned candidates into one, on the whole pool", ("distil",)),
}


def add_parser(commands: argparse._SubParsersAction) -> None:
    for name, (summary, _) in (STAGES | TRAINING).items():
        epilog = f"example: siaug {name}. In a workspace, `dvc repro` runs it when it is due."
        parser = commands.add_parser(name, help=f"stage: {summary}", description=summary, epilog=epilog)
        parser.set_defaults(run=_run_plain if name in STAGES else _run_training)
        if name in TRAINING:
            parser.add_argument("only", nargs="?", metavar="NAME", help="a method, a start or a candidate")


def _run_plain(args: argparse.Namespace) -> None:
    from monai_siaug.encoders.choices import check_encoders
    from monai_siaug.storage.code_hash import write_code_hashes

    params = workspace_params()
    # A stage outlives a killed dvc, so the next attempt has to wait for it.
    with sole_writer(paths.DATA / f"{args.command} stage", wait=True):
        if args.command == "scan":
            check_encoders(params)
            write_code_hashes()
        getattr(import_module(f"monai_siaug.{STAGES[args.command][1]}"), args.command)(params)


def _run_training(args: argparse.Namespace) -> None:
    params, recipes = workspace_params(), TRAINING[args.command][1]
    due: Sequence[Candidate | Pretraining] = (
        [each for each in params.candidates() if each.recipe in recipes] if recipes else params.pretrainings()
    )
    if args.only:
        names = ", ".join(job.name for job in due) or "nothing"
        due = [job for job in due if job.name == args.only] or [job for job in due if args.only in job.called]
        if not due:
            raise SiaugError(f"{paths.PARAMS} lists {names} for {args.command}, not {args.only}.")
    if not due:
        print(note := f"{paths.PARAMS} asks for nothing to {args.command}.")
        if folder := {"pretrain": paths.ENCODERS, "distil": paths.DISTILLED}.get(args.command):
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "note.txt").write_text(note + "\n")  # DVC warns of an empty output
        return
    from monai_siaug.training.launch import hand_over

    if hand_over(params, [args.command, *filter(None, [args.only])], due):
        return
    from monai_siaug.training import distributed, jobs

    for job in due:
        jobs.train(job, params)
    distributed.leave()


def workspace_params() -> Params:
    from monai_siaug.params import load_params
    from monai_siaug.workspace.template import refuse_other_format

    refuse_other_format()
    return load_params()


def spread_over_processes(params: Params, arguments: list[str]) -> None:
    from monai_siaug.training.launch import hand_over

    hand_over(params, arguments)
