"""A method is its own file and a line in the table."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import agentsf
from agentsf.core.method_table import METHODS
from agentsf.core.options.settings import TAKEN_BY
from tests.support.series import frame, seasonal

FILE = """
from agentsf.classical.naive import Naive
from agentsf.core.method import UsageEstimate

class Oracle(Naive):
    def estimate_usage(self, history, windows):
        return UsageEstimate(calls=7, tokens_in=1000) * len(windows)
"""
LINES = """
    "oracle": MethodSpec("agentsf.classical.oracle:Oracle", "asks the oracle", llm="always", options=("unit",)),
    "echo": MethodSpec("agentsf.classical.naive:Naive", "says it again"),
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs the command line of a copy of the package that has the new file and lines."""
    root = tmp_path_factory.mktemp("copy")
    package = shutil.copytree(Path(agentsf.__file__).parent, root / "agentsf")
    (package / "classical/oracle.py").write_text(FILE)
    table = package / "core/method_table.py"
    table.write_text(table.read_text().replace("\nMETHODS = {", "\nMETHODS = {" + LINES))
    frame(seasonal(100)).to_csv(root / "data.csv", index=False)

    def run(line):
        command, environment = [sys.executable, "-m", "agentsf", *line.split()], os.environ | {"COLUMNS": "250"}
        done = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)
        return done.stdout + done.stderr

    return run


SCORE = "evaluate --dataset data.csv --horizons 4 --max-windows 3"


def test_a_new_method_is_in_the_estimate(run):
    assert re.search(r"oracle.* 21 +3,000 ", run(f"{SCORE} --methods oracle --llm gpt-4.1-mini --dry-run"))


def test_a_new_method_gets_the_key_check(run):
    assert "OPENAI_API_KEY" in run(f"{SCORE} --methods oracle --llm gpt-4.1-mini")


def test_a_new_method_is_in_the_help_and_is_a_tool_unless_it_asks_an_llm(run):
    shown = run("forecast --help-all")
    assert re.search(r"oracle +asks the oracle", shown)
    assert "The methods to blend: echo, ets" in shown


def test_a_new_method_is_named_among_the_readers_of_its_options(run):
    assert "--unit has no effect here. It is for: oracle, promptcast." in run(f"{SCORE} --methods echo --unit kg")


def test_the_table_names_only_real_options():
    assert {name for spec in METHODS.values() for name in spec.options + spec.options_with_llm} <= {
        *TAKEN_BY["evaluate"],
        *TAKEN_BY["forecast"],
    }
