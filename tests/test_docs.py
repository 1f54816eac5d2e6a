"""Every command in the docs is one that the programs accept. test_pipeline.py runs the README's."""

import re
import shlex

import pytest

from monai_siaug.cli.main import build_parser
from siaug_serving import cli
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", ROOT / "serving/README.md", *sorted(ROOT.glob("docs/*.md"))]
COMMANDS = [
    command
    for page in PAGES
    for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
    for command in re.findall(r"^(?:\S*/)?(siaug(?:-score)? .*)", block.replace("\\\n", " "), re.MULTILINE)
]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_documented_command_is_accepted(command):
    program, *arguments = shlex.split(command, comments=True)
    parser = build_parser() if program == "siaug" else cli.build_parser()
    assert parser.parse_known_args(arguments)[1] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_encoder_example_runs():
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/encoders.md").read_text(), re.DOTALL)
    exec(example, {})
