import json
import re

import pandas as pd
import pytest

import agentsf
from agentsf.core.errors import InputError
from agentsf.core.options.neural import changes_for
from agentsf.core.options.settings import Settings
from agentsf.engine.entries import make_entries
from agentsf.evals.ablations import find_study, studies
from agentsf.graphs.resources import Resources
from tests.support.baselines import flat_reply
from tests.support.llm_server import scripted_llm
from tests.support.neural import TINY
from tests.support.series import seasonal

SALES = pd.DataFrame({"unique_id": "a", "ds": pd.date_range("2020-01-01", periods=300), "y": seasonal(300)})
SMALL = {"horizons": 2, "max_windows": 2, "context": 12}


@pytest.mark.parametrize("name", studies())
def test_every_study_lines_up_distinct_entries_with_valid_options(name):
    study, options = find_study(name), {"llm": "gpt-4.1-mini,gpt-4.1", "dry_run": True}
    naive, *entries = make_entries(study.competitors(options), Resources(Settings.of(options)))
    assert naive.name == "naive"
    assert len(entries) > 1
    assert len({entry.label for entry in entries}) == len(entries)
    assert len({(entry.name, entry.llm, repr(entry.settings)) for entry in entries}) == len(entries)
    assert study.reference in [(entry.name, entry.variant) for entry in entries]


@pytest.mark.parametrize("tool, control", [("timefk", "no text"), ("ictsp", "linear only")])
def test_every_neural_study_shows_its_control(tool, control):
    own = [study for study in studies().values() if study.method == tool]
    assert own
    assert all(control in [variant.name for variant in study.competitors({})] for study in own)


def test_a_variant_changes_its_own_switch_and_keeps_the_users_others():
    variants = find_study("ICTSP").competitors({"set": {"ictsp.retrieval": "on", "width": 16}})
    changes = {one.name: changes_for("ictsp", one.options["set"]) for one in variants if one.options}
    assert changes["no retrieval"] == {"retrieval": False, "width": 16}
    assert changes["no context"] == {"retrieval": True, "width": 16, "layout": "series"}


@pytest.mark.parametrize(
    "dataset, options, protocol",
    [("etth1,illness", {}, "long"), ("ETTh1", {"protocol": "short"}, "short"), ("co2", {}, None), (SALES, {}, None)],
)
def test_the_papers_datasets_take_the_studys_protocol_unless_one_is_given(dataset, options, protocol):
    assert find_study("timefk").with_defaults(dataset, {"protocol": None} | options).get("protocol") == protocol


@pytest.mark.parametrize(
    "study, options, message",
    [
        ("topk", {}, "Did you mean 'top-k'.*agentsf ablate memory --dataset"),
        ("llm", {}, "agentsf ablate llm --dataset ETTh1 --llm"),
        ("top-k", {"top_k": 2}, "sets --top-k itself"),
        ("timefk-blocks", {"set": "backbone_depth=1"}, "sets --set backbone_depth itself"),
        ("ictsp", {"checkpoint": "model"}, "Leave out --checkpoint"),
        ("rounds", {"refine": "off"}, "would all be alike"),
        ("memory", {"top_k": 0}, "would all be alike"),
        ("memory", {"methods": "ets"}, "ablate has no option 'methods'"),
    ],
)
def test_a_study_that_cannot_run_as_asked_says_how_to_fix_it(study, options, message):
    with pytest.raises(InputError, match=message):
        agentsf.ablate(study, SALES, **SMALL, **options)


def test_each_variant_of_top_k_shows_that_many_memories_and_the_run_can_be_repeated(tmp_path):
    def reply(prompt):
        return flat_reply(len(re.findall(r"^Memory \d", prompt, re.MULTILINE)))(prompt)

    with scripted_llm(reply) as server:
        scores = agentsf.ablate("top-k", SALES, **SMALL, refine="off", out=tmp_path, **server.options)
    assert scores["variant"].tolist() == ["", "k=1", "k=3", "k=5", "k=7", "k=10"]
    first_step = pd.read_csv(tmp_path / "predictions.csv").filter(regex="ragpot(?!.*-(lo|hi)-)").iloc[0]
    context = SALES["y"].to_numpy()[-16:-4]
    assert ((first_step - context.mean()) / context.std()).tolist() == pytest.approx([1, 3, 5, 7, 10])
    assert json.loads((tmp_path / "run.json").read_text())["repeat"].startswith("agentsf ablate top-k --dataset")


def test_the_llm_study_asks_each_model():
    with scripted_llm(flat_reply(0)) as server:
        scores = agentsf.ablate("llm", SALES, **SMALL, refine="off", llm="one,two", llm_url=server.url)
    assert scores["llm"].tolist() == ["", "one", "two"]
    assert {request.body["model"] for request in server.requests} == {"one", "two"}


def test_each_layout_of_ictsp_is_a_real_model_of_its_own():
    scores = agentsf.ablate(
        "ictsp-layouts", SALES, horizons=4, protocol="long", max_steps=5, set=f"{TINY},phase=encoder"
    )
    assert scores["mse"].nunique() == len(scores) == 5
