"""siaug monitor"""

import argparse
import json
import sys
from datetime import date
from pathlib import Path

from monai_siaug import paths
from monai_siaug.cli.labels import add_label_options, label_settings
from monai_siaug.errors import SiaugError

ALARM = 3
MOST_PRINTED = 12
EXAMPLES = """examples:
  siaug monitor scores.csv -o monitor.html
  siaug monitor scores.csv -o monitor.html --by month --labels audit.xlsx

Exit code 3 is an alarm, which is also written to standard error."""


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "monitor",
        help="look for drift in the nightly scores",
        description="Write a page and a JSON file on how the scored images change over time.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add, truth = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("scores", type=Path, metavar="SCORES", help="the output of siaug-score")
    add(
        "-o",
        "--output",
        type=Path,
        default=Path("monitor.html"),
        metavar="PAGE",
        help="default: monitor.html",
    )
    add(
        "--by",
        choices=["day", "week", "month"],
        help="default: week if a typical one has 100 images, else month",
    )
    add("--since", type=date.fromisoformat, metavar="YYYY-MM-DD", help="leave out earlier images")
    add("--model", help="sha256:... or v1.2.0, as in the rows (default: the one that scored last)")
    truth("--labels", type=Path, metavar="FILE", help="a label table of audited cases")
    truth("--reports", type=Path, metavar="FILE", help="a table of report text, to mine labels from")
    add("--metrics", type=Path, metavar="FILE", help=f"the model's test figures (default: {paths.METRICS})")
    add_label_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from monai_siaug.deployed.ledger import Ledger
    from monai_siaug.labels.label_table import read_labels
    from monai_siaug.labels.report_table import read_reports
    from monai_siaug.monitor.audit import audit
    from monai_siaug.monitor.findings import Findings
    from monai_siaug.monitor.history import read_history
    from monai_siaug.monitor.page import write_monitor_page
    from monai_siaug.monitor.trends import trends
    from monai_siaug.storage.atomic import replacing

    if args.output.suffix.lower() not in (".html", ".htm"):
        raise SiaugError(f"The page's name must end in .html, which {args.output} does not.")
    record_file = args.output.with_suffix(".json")
    if record_file.resolve() == (metrics := args.metrics or paths.METRICS).resolve():
        raise SiaugError(f"The page's JSON file would replace {metrics}. Give -o another name.")
    if args.metrics and not args.metrics.is_file():
        raise SiaugError(f"There is no {args.metrics}.")
    accuracy, source = None, args.labels or args.reports
    with Ledger.reading(args.scores) as ledger:
        history = read_history(ledger, args.model, args.by, args.since, with_ids=bool(source))
        if source:
            settings = label_settings(args).model_copy(update={"learn": history.info["labels"]})
            sheet = read_labels(source, settings) if args.labels else read_reports(source, settings)
            accuracy = audit(history, sheet, settings, ledger.pseudonym, metrics, mined=not args.labels)
    findings = Findings(history, trends(history), accuracy, date.today())
    write_monitor_page(args.output, findings)
    with replacing(record_file) as scratch:
        scratch.write_text(json.dumps(findings.record(), indent=1, allow_nan=False) + "\n")

    for note in [*history.notes, *(accuracy.notes if accuracy else [])]:
        print(note)
    lines = [findings.headline, *findings.alarms[:MOST_PRINTED], f"See {args.output}."]
    print(*lines, sep="\n", file=sys.stderr if findings.alarms else sys.stdout)
    if findings.alarms:
        sys.exit(ALARM)
