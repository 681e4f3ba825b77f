import re

import pandas as pd
from typer.testing import CliRunner

from agentsf.cli.main import app
from agentsf.evals.ablations import studies
from tests.support.baselines import flat_reply
from tests.support.llm_server import scripted_llm
from tests.support.series import seasonal


def ablate(*arguments):
    return CliRunner().invoke(app, ["ablate", *map(str, arguments)])


def test_it_prints_a_table_and_a_plot_and_writes_them(tmp_path):
    pd.DataFrame({"ds": pd.date_range("2020-01-01", periods=200), "y": seasonal(200)}).to_csv(
        tmp_path / "sales.csv", index=False
    )
    with scripted_llm(lambda prompt: flat_reply(0 if "Memory 1" in prompt else 3)(prompt)) as server:
        result = ablate(
            *("memory", "--dataset", tmp_path / "sales.csv", "--out", tmp_path / "out"),
            *("--horizons", "1,2", "--context", 12, "--refine", "off", "--llm", "scripted", "--llm-url", server.url),
        )
    assert result.exit_code == 0, result.output
    assert re.search(r"ragpot \(no memory\) .* \+\d+\.\d% +\+\d+\.\d% to \+", result.stdout)
    assert re.search(r"ragpot \(no memory\)┤.*●", result.stdout)
    assert "with and without its memory bank" in (tmp_path / "out" / "tables.md").read_text()
    assert (tmp_path / "out" / "report.html").exists()


def test_a_dry_run_prices_every_variant_without_a_key():
    result = ablate("baselines", "--dataset", "co2", "--llm", "gpt-4.1-mini", "--dry-run")
    assert result.exit_code == 0, result.output
    assert len(re.findall(r"on co2 +gpt-4.1-mini .*\$0\.\d*[1-9]", result.stdout)) == 9


def test_an_unknown_study_ends_with_code_2_and_the_choices():
    result = ablate("memroy", "--dataset", "co2")
    assert result.exit_code == 2
    assert "Did you mean 'memory'?" in result.stderr


def test_the_help_names_every_study():
    assert set(studies()) <= set(re.findall(r"[a-z-]+", ablate("--help").stdout))
