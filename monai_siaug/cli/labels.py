"""siaug labels"""

import argparse
import sys
from pathlib import Path

EXAMPLES = """examples:
  siaug labels labels.xlsx
  siaug labels CheXpert-v1.0/train.csv --uncertain ignore > as-read.csv
  siaug labels chest_xray/        (a folder per class)

In a workspace, the `labels` section of params.yaml applies. An empty cell is an unknown label."""


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "labels",
        help="print a label table as it is read, as CSV",
        description="Print a label table as it is read, as CSV.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "file", type=Path, metavar="FILE", help="a CSV or Excel table, or a data set's folder"
    )
    parser.add_argument("--uncertain", choices=["one", "zero", "ignore"], help="what a label of -1 counts as")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from monai_siaug import paths
    from monai_siaug.ingest.listing import list_files
    from monai_siaug.ingest.scan import tables_for
    from monai_siaug.labels.label_table import DETAILS, read_labels
    from monai_siaug.labels.names import LABEL, label_columns
    from monai_siaug.params import load_params
    from monai_siaug.params.data import DataSet
    from monai_siaug.params.labels import Labels
    from monai_siaug.storage.spreadsheet import as_text

    settings = load_params().labels if paths.PARAMS.is_file() else Labels()
    if args.uncertain:
        settings = settings.model_copy(update={"uncertain": args.uncertain})
    if args.file.is_dir():
        [table] = tables_for(DataSet(role="train", images=args.file), list_files(args.file), settings)
    else:
        table = read_labels(args.file, settings)
    rows = table.rows
    details = [name for name in DETAILS if name != "date" and (rows[name].dropna() != "").any()]
    shown = rows[["key", *details, *label_columns(rows)]].rename(columns={"key": table.keyed_by})
    for name in shown.select_dtypes(exclude="number"):
        shown[name] = shown[name].map(as_text)
    header = [as_text(name.removeprefix(LABEL)) for name in shown.columns]
    shown.to_csv(sys.stdout.buffer, header=header, index=False, float_format="%.4g", lineterminator="\n")
    print(f"{len(rows):,} rows. Layout: {table.layout}.", *table.notes, sep="\n", file=sys.stderr)
