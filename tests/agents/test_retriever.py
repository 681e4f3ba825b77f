import multiprocessing

import numpy as np
import pytest

from agentsf.agents.prompting import Prompter
from agentsf.agents.retriever import ShapeRetriever
from agentsf.agents.task import Task
from agentsf.core.options.llm import LLMOptions
from agentsf.core.storage import home
from agentsf.llm.client import LLMClient
from agentsf.memory.store import Store
from agentsf.prompts.templates import Templates
from tests.support.llm_server import scripted_llm
from tests.support.ragpot_llm import playing
from tests.support.series import daily, history_of

L, H = 16, 4


@pytest.fixture(scope="module")
def server():
    with scripted_llm(playing()) as running:
        yield running


def recall(server, series, origins, *, size=None, top_k=3, multivariate=False, training_rows=None):
    prompter = Prompter(LLMClient(LLMOptions(**server.options)), Templates())
    history = history_of(series, horizon=H, context=L, training_rows=training_rows)
    bank = ShapeRetriever(prompter, history, size=size, top_k=top_k, multivariate=multivariate)
    try:
        return bank.recall([Task(series.window(origin, H), L) for origin in origins])
    finally:
        bank.close()


def walks(rows, count=1, seed=0):
    return np.random.default_rng(seed).normal(size=(count, rows)).cumsum(axis=1)


@pytest.mark.parametrize("others", [0, 3])
@pytest.mark.parametrize(("size", "stride"), [(None, 1), (40, 10)])
def test_retrieval_equals_a_plain_pearson_ranking(server, others, size, stride):
    columns = walks(400, 1 + others)
    series = daily(columns[0], past={f"x{n}": column for n, column in enumerate(columns[1:])})
    origins = [400, 250, 90]
    recalled = recall(server, series, origins, size=size, top_k=5, multivariate=True)

    for origin, memories in zip(origins, recalled, strict=True):
        scores = {}
        for start in range(0, origin - L - H + 1, stride):
            r = [np.corrcoef(c[start : start + L], c[origin - L : origin])[0, 1] for c in columns]
            scores[start] = 0.5 * r[0] + 0.5 * np.mean(r[1:]) if others else r[0]
        expected = []
        for start in sorted(scores, key=scores.get, reverse=True):
            if all(abs(start - other) >= L // 4 for other in expected):
                expected.append(start)
        assert [memory.start for memory in memories] == expected[:5]
        assert [memory.score for memory in memories] == pytest.approx([scores[s] for s in expected[:5]], abs=1e-5)


def test_a_planted_rescaled_copy_comes_first_with_its_true_future(server):
    [values] = walks(300)
    values[100 : 100 + L] = 50 + 9 * values[-L:]
    [[best, *_]] = recall(server, daily(values), [300])
    planted = values[100 : 100 + L]
    assert (best.start, best.score) == (100, pytest.approx(1, abs=1e-5))
    assert best.future == pytest.approx((values[100 + L : 100 + L + H] - planted.mean()) / planted.std(), abs=1e-3)
    assert best.description.startswith("A stretch")


def test_descriptions_outlive_the_llm_cache_and_appended_rows(server, isolated_home):
    [values] = walks(320)
    first = recall(server, daily(values[:300]), [300], size=20)
    for file in home().iterdir():
        if file.name != "memory":
            file.rename(file.with_name(f"old-{file.name}"))
    asked = len(server.prompts)
    again = recall(server, daily(values[:310]), [300], size=20)
    assert len(server.prompts) == asked
    assert [memory.description for memory in again[0]] == [memory.description for memory in first[0]]


def test_a_changed_value_never_meets_its_stale_memory(server):
    [values] = walks(300)
    values[100 : 100 + L] = values[-L:]
    [[before, *_]] = recall(server, daily(values), [300])
    changed = values.copy()
    changed[before.start + L + 1] += 100
    [[after, *_]] = recall(server, daily(changed), [300])
    assert after.start == before.start
    assert after.future[1] > before.future[1] + 10


def test_a_flat_context_recalls_nothing_and_a_flat_segment_scores_zero(server):
    values = np.concatenate([np.full(L + H, 3.0), np.arange(L)])
    flat, rising = recall(server, daily(values), [L + H, len(values)], training_rows=L + H, size=5)
    assert flat == ()
    assert [memory.score for memory in rising] == [0]


def test_ties_go_to_the_latest_segments(server):
    values = np.tile([1.0, 2, 5, 3, 8], 80) + np.arange(400) / 64
    [memories] = recall(server, daily(values), [400])
    assert [memory.start for memory in memories] == [379, 374, 369]


def _write(seed):
    vectors = np.random.default_rng(seed).normal(size=(600, 8))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    store = Store("shared")
    for first in range(0, 600, 200):
        store.add(
            [f"{seed}-{n}" for n in range(first, first + 200)], vectors[first : first + 200], [0] * 200, [0] * 200
        )
        store.close()
    return vectors


def test_two_processes_at_once_leave_every_vector_findable():
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        written = pool.map(_write, [0, 1])
    store, ids = Store("shared"), [f"{seed}-{n}" for seed in (0, 1) for n in range(600)]
    found = [hit.id for [hit] in store.nearest(np.concatenate(written)[::7], ids, 1)]
    store.close()
    assert found == ids[::7]
