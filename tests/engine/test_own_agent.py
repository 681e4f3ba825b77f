"""An agent of the user's own learns through the same search, prompt file and Prompt tab."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

import agentsf
from agentsf.agents.lessons.prompt_file import SavedPrompt
from examples import own_agent
from tests.support.llm_server import scripted_llm
from tests.support.router_llm import HABITS, routing


@pytest.fixture
def server():
    with scripted_llm(routing) as running:
        yield running


@pytest.mark.parametrize("cases", [own_agent.CASES, pd.DataFrame(own_agent.CASES)])
def test_the_example_learns_the_shops_habits_and_measures_each(server, tmp_path, cases):
    prompt = agentsf.optimize(cases, method=own_agent.Router(), out=tmp_path / "p.toml", **server.options)
    assert set(prompt.texts) == set(HABITS.values())
    assert prompt.held_out.error == 0 < prompt.held_out.starting_error
    assert min(lesson.effect or 0 for lesson in prompt.lessons) == -1
    assert SavedPrompt.load(tmp_path / "p.toml") == prompt
    assert len(server.prompts) <= 300
    assert len(Path(own_agent.__file__).read_text("utf-8").splitlines()) < 80


def test_no_held_out_case_was_ever_shown_to_the_refiner_even_after_more_cases_are_added(server, tmp_path):
    path, taught, held_out = tmp_path / "p.toml", set(), set()
    for cases, more in ((own_agent.CASES[::2] * 2, {}), (own_agent.CASES, {"prompt": path})):
        judged = []

        class Watched(own_agent.Router):
            def loss(self, case, reply, judged=judged):
                judged.append(case["message"])
                return super().loss(case, reply)

        prompt = agentsf.optimize(cases, method=Watched(), out=path, **more, **server.options)
        held_out |= set(judged[-prompt.held_out.windows :])
        taught |= {
            text for sent in server.prompts if "You coach" in sent for text in re.findall('Message: "(.*)"', sent)
        }
    assert len(taught) > 5 < len(held_out)
    assert not taught & held_out


def test_a_proposer_of_code_can_take_the_refiners_place(server):
    class Offering:
        def advise(self, evidence):
            return [agentsf.agents.refiner.Advice(list(HABITS.values()), done=True)]

    assert own_agent.learn(parts=agentsf.Parts(refiner=Offering()), **server.options).held_out.error == 0
    assert not any("You coach" in prompt for prompt in server.prompts)


@pytest.mark.parametrize(
    ("cases", "changes", "words"),
    [
        (own_agent.CASES[:9], {}, "30 or more"),
        ("cases.csv", {}, "a list of cases"),
        ([["a", "list"]] * 40, {}, "not a list"),
        (own_agent.CASES, {"templates": "nowhere"}, "must hold"),
        ([{"text": str(n)} for n in range(40)], {}, "message"),
    ],
)
def test_a_fault_in_the_cases_or_templates_is_named_before_any_call(server, cases, changes, words):
    with pytest.raises(agentsf.InputError, match=words):
        agentsf.optimize(cases, method=type("Changed", (own_agent.Router,), changes)(), **server.options)
    assert not server.prompts


def test_a_loss_that_is_no_loss_and_a_model_that_cannot_be_read_end_the_run():
    with scripted_llm(lambda prompt: json.dumps({"team": "nobody"})) as server:
        with pytest.raises(agentsf.SetupError, match="No reply could be used"):
            own_agent.learn(**server.options)
        negative = type("Negative", (own_agent.Router,), {"loss": lambda *_: -1})()
        with pytest.raises(agentsf.InputError, match="0 or more"):
            agentsf.optimize(own_agent.CASES, method=negative, **server.options)
