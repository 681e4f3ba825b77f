"""A capable model's recorded reviews of a generated canteen, whose town has days off that its region lacks."""

import json
from pathlib import Path

import agentsf
from examples.make_guide_files import canteen
from tests.support.llm_server import scripted_llm
from tests.support.reviewers import days_of, is_review, series_of

# Written by a large general-purpose model, by series and origin.
RECORDED = Path(__file__).with_name("model_written_reviews.json")


def scores(**llm):
    about = {"describe": "Daily meals at an office canteen in the city of Madrid", "refine": "off"} if llm else {}
    return agentsf.evaluate(canteen(), 14, methods="hybrid", max_windows=6, step=14, **about, **llm)


def key(prompt):
    return f"{series_of(prompt)} {days_of(prompt)[0]:%Y-%m-%d}"


def test_a_capable_models_edits_lower_the_error():
    recorded = json.loads(RECORDED.read_text("utf-8"))
    with scripted_llm(
        lambda prompt: json.dumps(recorded[key(prompt)] if is_review(prompt) else {"region": ""})
    ) as server:
        reviewed = scores(**server.options)
    assert reviewed["mae"].iloc[-1] < 0.9 * scores()["mae"].iloc[-1]
    [record] = (finding for finding in reviewed.attrs["findings"] if finding["kind"] == "review")
    assert record["trusted"]
