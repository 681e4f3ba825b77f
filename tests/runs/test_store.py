import contextvars
import json
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from agentsf.core.errors import AgentsfError
from agentsf.runs.store import Reservation, Run, reserving, start_run
from agentsf.runs.trace import Span, recording, span
from tests.support.stored_runs import payload, span_lines


def test_a_span_is_stored_as_it_starts_and_again_as_it_ends():
    with start_run("evaluate") as run, span("outer", "graph") as outer:
        with span("ask", "llm", {"values": np.array([1.5, np.nan])}, window=("a", 7)) as call:
            assert "end" not in span_lines(run.folder)[-1]
            call.outputs, call.tokens_in, call.cost_usd = "reply", 12, 0.0
        _, started, ended = span_lines(run.folder)

    assert payload(run.folder, started["inputs"]) == {"values": [1.5, None]}
    assert payload(run.folder, ended["outputs"]) == "reply"
    assert (ended["parent"], ended["tokens_in"], ended["cost_usd"], ended["window"]) == (outer.id, 12, 0.0, ["a", 7])
    assert "cost_usd" not in started


def test_a_span_first_seen_at_its_end_keeps_its_inputs():
    with start_run("evaluate") as run:
        run.record(Span("remote", "tool", start=1.0, end=2.0, inputs="question", outputs="answer"))

    (line,) = span_lines(run.folder)
    assert [payload(run.folder, line[side]) for side in ("inputs", "outputs")] == ["question", "answer"]


def test_spans_from_many_threads_keep_their_own_payloads():
    def work(number):
        with span(str(number), "tool") as current:
            current.outputs = [number] * number

    with start_run("evaluate") as run, ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda job: job[0].run(work, job[1]), [(contextvars.copy_context(), n) for n in range(300)]))

    stored = {
        int(line["name"]): payload(run.folder, line["outputs"]) for line in span_lines(run.folder) if "end" in line
    }
    assert stored == {number: [number] * number for number in range(300)}


def test_text_that_json_cannot_hold_does_not_end_the_run():
    with start_run("evaluate") as run, span("ask", "llm", [{"content": "half \ud83d", "n": 2**70}]) as call:
        call.error = "bad \ud83d"

    started, ended = span_lines(run.folder)
    assert payload(run.folder, started["inputs"]) == [{"content": "half ?", "n": str(2**70)}]
    assert ended["error"] == "bad ?"


def test_a_trace_that_cannot_be_written_warns_once_and_the_work_goes_on(tmp_path, caplog):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb", buffering=0) as broken, recording(Run(tmp_path, broken, broken)):
        for _ in range(3):
            with span("work", "tool", "inputs"):
                pass

    assert caplog.text.count("stops here") == 1


@pytest.mark.parametrize(("error", "status"), [(ValueError("why"), "failed"), (KeyboardInterrupt(), "interrupted")])
def test_the_way_a_run_ended_is_stored(error, status):
    with pytest.raises(type(error)), start_run("evaluate") as run, span("work", "tool"):
        raise error

    assert json.loads((run.folder / "run.json").read_text())["status"] == status
    assert span_lines(run.folder)[-1]["error"].startswith(type(error).__name__)


def test_only_the_first_run_takes_a_reserved_id_and_a_cancelled_one_leaves_nothing(isolated_home):
    with pytest.raises(AgentsfError, match="cancelled"), reserving(Reservation(cancelled=True)), start_run("forecast"):
        pass
    assert not list(isolated_home.glob("runs/*"))
    with reserving(reserved := Reservation()), start_run("ask") as first, start_run("forecast") as second:
        assert first.folder.name == reserved.id != second.folder.name
