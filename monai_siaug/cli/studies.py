"""siaug study and siaug gallery"""

import argparse
from pathlib import Path

from monai_siaug import paths
from monai_siaug.cli.stages import workspace_params
from monai_siaug.errors import SiaugError

GALLERY_ROWS = 4


def add_parser(commands: argparse._SubParsersAction) -> None:
    study = commands.add_parser(
        "study",
        help="run the paper's studies on this workspace's data",
        description="Train what the studies still lack, then write their tables and page. Safe to interrupt.",
        epilog="example: siaug study baselines methods",
    )
    names = "grid, sweep, baselines, transfer, efficiency or methods; by default all"
    study.add_argument("names", nargs="*", metavar="NAME", help=names)
    study.set_defaults(run=_study)

    gallery = commands.add_parser(
        "gallery",
        help="draw every augmentation on your images",
        description="Draw every augmentation, at the strengths in params.yaml.",
        epilog="example: siaug gallery chest1.dcm chest2.dcm -o gallery.png",
    )
    gallery.add_argument("files", nargs="*", type=Path, metavar="FILE", help="by default, four from the pool")
    gallery.add_argument("-o", "--output", type=Path, default=paths.REPORTS / "gallery.png", metavar="PNG")
    gallery.set_defaults(run=_gallery)


def _study(args: argparse.Namespace) -> None:
    params = workspace_params()  # before the slow import of torch

    from monai_siaug.studies.designs import DESIGNS
    from monai_siaug.studies.runner import run_studies

    run_studies(params, args.names or list(DESIGNS))


def _gallery(args: argparse.Namespace) -> None:
    import numpy as np

    from monai_siaug.augment.gallery import draw_gallery
    from monai_siaug.params import load_params
    from monai_siaug.splits.cohort import load_cohort
    from monai_siaug.xray import read_xray

    params = load_params()
    if args.output.suffix.lower() != ".png" or args.output.resolve() in map(Path.resolve, args.files):
        raise SiaugError(f"-o {args.output}: name a .png file that is not one of the inputs.")
    if args.files:
        pictures = np.stack([read_xray(file).picture(params.data.size) for file in args.files])
    else:
        pool = load_cohort("pool")
        pictures = pool.pictures(np.arange(min(len(pool), GALLERY_ROWS)))
    draw_gallery(pictures, params.pretrain.views, args.output)
    print(f"Wrote {args.output}")
