"""siaug labels, and the options of every command that reads a label table."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from monai_siaug.errors import SiaugError

if TYPE_CHECKING:
    from monai_siaug.labels.label_table import LabelTable
    from monai_siaug.params.labels import Labels

EXAMPLES = """examples:
  siaug labels labels.xlsx
  siaug labels export.csv --column Exam=accession_number --column survival=ignore
  siaug labels CheXpert-v1.0/train.csv --uncertain ignore > as-read.csv
  siaug labels chest_xray/        (a folder per class)
  siaug labels reports.csv --from-reports --review sentences.csv

In a workspace, the `labels` section of params.yaml applies, and the options add to it.
In the output, an empty cell is an unknown label."""


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "labels",
        help="print a label table as it is read, as CSV",
        description="Print a label table as it is read, as CSV.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "file", type=Path, metavar="FILE", help="a table, an annotation tool's export, or a data set's folder"
    )
    parser.add_argument(
        "--show-dates", action="store_true", help="also print each study's date, as it is read"
    )
    parser.add_argument(
        "--from-reports",
        action="store_true",
        help="read the findings from report text: 1, 0, -1 for uncertain",
    )
    parser.add_argument(
        "--review", type=Path, metavar="CSV", help="write the sentence behind each finding; holds report text"
    )
    add_label_options(parser)
    parser.set_defaults(run=run)


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.rpartition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"'{text}' needs an equals sign")
    return name, value


def add_label_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("how tables are read (the keys of `labels` in params.yaml)").add_argument
    for option, form, meaning in (
        ("--column", "NAME=ROLE", "a column's role, such as label, findings, file, patient or ignore"),
        ("--rename", "OLD=NEW", "another name for a label"),
        ("--value", "TEXT=VALUE", "what a cell means: 1, 0, -1 or unknown"),
    ):
        add(option, type=_pair, action="append", default=[], metavar=form, help=f"{meaning}; repeatable")
    add("--finding", action="append", default=[], metavar="NAME", help="a finding of your own; repeatable")
    add("--uncertain", choices=["one", "zero", "ignore"], help="what a label of -1 counts as")
    add("--blank", choices=["unknown", "negative", "negative_if_read"], help="what a blank cell means")
    add("--disagreement", choices=["majority", "any", "unknown", "last"], help="how reads are settled")
    add("--dates", choices=["day_first", "month_first", "year_first"], help="how to read 01/02/03")
    add("--sheet", metavar="NAME", help="the worksheet to read, if a workbook has several tables")
    add("--max-unmatched", type=float, metavar="SHARE", help="of the rows, that may match no image")
    add("--vocabulary", type=Path, metavar="YAML", help="your own findings or language, for report text")


def label_settings(args: argparse.Namespace) -> Labels:
    """The workspace's `labels` section, if this is one, with the options of `add_label_options`."""
    from pydantic import ValidationError

    from monai_siaug import paths
    from monai_siaug.params import load_params
    from monai_siaug.params.labels import Labels

    settings = (load_params().labels if paths.PARAMS.is_file() else Labels()).model_dump()
    values = {"1": 1, "0": 0, "-1": -1, "unknown": None}
    settings["values"] |= {text: values.get(value, value) for text, value in args.value}
    settings["columns"] |= dict(args.column)
    settings["rename"] |= dict(args.rename)
    settings["findings"] += args.finding
    for key in ("uncertain", "blank", "disagreement", "dates", "sheet", "max_unmatched", "vocabulary"):
        if getattr(args, key) is not None:
            settings[key] = getattr(args, key)
    try:
        return Labels.model_validate(settings)
    except ValidationError as error:
        problem = error.errors()[0]
        raise SiaugError(
            f"{problem['input']!r} is not valid for {problem['loc'][0]}. {problem['msg']}."
        ) from None


def run(args: argparse.Namespace) -> None:
    from monai_siaug.labels.label_table import read_labels

    settings = label_settings(args)
    if args.review and not args.from_reports:
        raise SiaugError("--review shows the sentences of reports, so it needs --from-reports.")
    if args.from_reports:
        from monai_siaug.labels.report_table import read_reports

        table = read_reports(
            args.file, settings, args.show_dates, args.review, keep_uncertain=not args.uncertain
        )
    elif args.file.is_dir():
        from monai_siaug.ingest.listing import list_files
        from monai_siaug.ingest.scan import tables_for
        from monai_siaug.params.data import DataSet

        [table] = tables_for(DataSet(role="train", images=args.file), list_files(args.file), settings)
    else:
        table = read_labels(args.file, settings, args.show_dates)
    _print(table, args.show_dates)


def _print(table: LabelTable, with_dates: bool) -> None:
    import pandas as pd

    from monai_siaug.labels.label_table import DETAILS
    from monai_siaug.labels.names import LABEL, label_columns
    from monai_siaug.storage.spreadsheet import as_text

    rows = table.rows
    keys = pd.DataFrame({kind: rows.key.where(rows.keyed_by == kind, "") for kind in rows.keyed_by.unique()})
    details = [
        name for name in DETAILS if (with_dates or name != "date") and (rows[name].dropna() != "").any()
    ]
    shown = pd.concat([keys, rows[[*details, *label_columns(rows)]]], axis=1)
    for name in shown.select_dtypes(exclude="number"):
        shown[name] = shown[name].map(as_text)
    header = [as_text(name.removeprefix(LABEL)) for name in shown.columns]
    shown.to_csv(sys.stdout.buffer, header=header, index=False, float_format="%.4g", lineterminator="\n")
    print(f"{len(rows):,} rows. Layout: {table.layout}.", *table.notes, sep="\n", file=sys.stderr)
