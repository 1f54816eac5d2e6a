"""One command per stage of dvc.yaml. Each also works without DVC."""

import argparse
import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.storage.locking import sole_writer

if TYPE_CHECKING:
    from monai_siaug.params import Params

# Each stage's help line and, unless a bundle does the work, the module with a function of its name.
STAGES = {
    "scan": ("check params.yaml, list the files and read the label tables", "ingest.scan"),
    "ingest": ("decode new and changed files into the pixel store", "ingest.stage"),
    "split": ("assign patients to training, validation and test", "splits.stage"),
    "pretrain": ("train an encoder without labels", None),
    "probe": ("fit a linear head on the frozen encoder", None),
    "finetune": ("train the whole pretrained classifier", None),
    "baseline": ("train a supervised baseline", None),
    "distil": ("merge the fine-tuned candidates into one, on the whole pool", None),
    "export": ("write the winner as a bundle with an ONNX file", "export.stage"),
    "report": ("measure the exported file and write the report", "report.stage"),
}


def add_parser(commands: argparse._SubParsersAction) -> None:
    for name, (summary, module) in STAGES.items():
        epilog = f"example: siaug {name}. In a workspace, `dvc repro` runs it when it is due."
        parser = commands.add_parser(name, help=f"stage: {summary}", description=summary, epilog=epilog)
        parser.set_defaults(run=_run_plain if module else _run_training, module=module)
        if name == "distil":
            parser.set_defaults(run=_run_distil)
        elif not module:
            source = "finetune.baselines" if name == "baseline" else "pretrain.methods"
            parser.add_argument("only", nargs="?", metavar="NAME", help=f"one of {source}; by default each")


def _run_plain(args: argparse.Namespace) -> None:
    from monai_siaug.params import load_params
    from monai_siaug.storage.code_hash import write_code_hashes

    params = load_params()
    # A stage outlives a killed dvc, so the next attempt has to wait for it.
    with sole_writer(paths.DATA / f"{args.command} stage", wait=True):
        getattr(import_module(f"monai_siaug.{args.module}"), args.command)(params)
        if args.command == "scan":
            write_code_hashes()


def _run_training(args: argparse.Namespace) -> None:
    from monai_siaug.params import load_params

    params = load_params()
    listed = params.finetune.baselines if args.command == "baseline" else params.pretrain.methods
    if args.only and args.only not in listed:
        raise SiaugError(
            f"{paths.PARAMS} lists {', '.join(listed) or 'none'} for {args.command}, not {args.only}."
        )
    spread_over_processes(params, [args.command, *filter(None, [args.only])])

    from monai_siaug.training import jobs

    for name in [args.only] if args.only else listed:
        output_dir = paths.CANDIDATES / f"{args.command}-{name}"
        if args.command == "pretrain":
            jobs.run("pretrain", params, method=name, output_dir=paths.ENCODERS / name)
        elif args.command == "probe":
            jobs.run("probe", params, start=paths.ENCODERS / name / "encoder.pt", output_dir=output_dir)
        elif args.command == "finetune":
            jobs.run(
                "finetune", params, start=paths.CANDIDATES / f"probe-{name}/model.pt", output_dir=output_dir
            )
        else:
            jobs.run("finetune", params, start=name, output_dir=output_dir)


def _run_distil(args: argparse.Namespace) -> None:
    from monai_siaug.params import load_params

    params = load_params()
    if not params.distil.epochs:
        note = "distil.epochs is 0, so there is no distilled candidate."
        paths.DISTILLED.mkdir(parents=True, exist_ok=True)
        (paths.DISTILLED / "note.txt").write_text(note + "\n")  # DVC warns of an empty output
        print(note)
        return
    spread_over_processes(params, [args.command])

    from monai_siaug.training import jobs

    jobs.run("finetune", params, method="distil")


def spread_over_processes(params: "Params", arguments: list[str]) -> None:
    """Become torchrun if runtime.processes asks for several and no launcher has started this one."""
    if "TORCHELASTIC_RUN_ID" in os.environ:
        return
    import torch

    from monai_siaug.training.distributed import process_count

    count = process_count(params.runtime)
    if count > 1:
        torchrun = [
            "-m",
            "torch.distributed.run",
            "--standalone",
            "--local-addr=127.0.0.1",
            f"--nproc-per-node={count}",
        ]
        os.environ.setdefault("OMP_NUM_THREADS", str(max(1, torch.get_num_threads() // count)))
        os.execv(sys.executable, [sys.executable, *torchrun, "-m", "monai_siaug", *arguments])
