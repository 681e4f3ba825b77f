"""What recording a run costs, and how fast the viewer and the report open.

    python benchmarks/viewer.py [recording] [spans] [trace] [report]

recording  The time inside the recorder and the window store, against a Python call with its libraries loaded
           and against the same run as a command. The scripted LLM answers at once, which no real one does.
spans      One span with a prompt and a reply, beside the OpenTelemetry SDK batching the same to a file.
trace      From asking for a run of 50,000 spans to its tree, graph and first span on screen, with an empty cache.
report     A forecast of 10,000 series: writing its report, opening it, and finding one series.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1]))

import agentsf
from agentsf import commands
from agentsf.graphs.learning.graph import traced_graph
from agentsf.runs.store import Run, start_run
from agentsf.runs.trace import span
from tests.support.browser import chromium, viewer, watched_page
from tests.support.llm_server import scripted_llm
from tests.support.ragpot_llm import playing

REPEATS = 3
PROMPT = [{"role": "system", "content": "Forecast well. " * 40}, {"role": "user", "content": "-0.52, 1.07, " * 80}]
REPLY = "[" + "0.25, " * 31 + "0.25]"


def many_series(count: int = 10_000, rows: int = 120) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    rates = rng.uniform(2, 200, (count, 1)) * (1 + 0.3 * np.sin(np.arange(rows) * 2 * np.pi / 7))
    ids, days = np.repeat([f"item {n}" for n in range(count)], rows), pd.date_range("2024-01-01", periods=rows)
    return pd.DataFrame({"unique_id": ids, "ds": np.tile(days, count), "y": rng.poisson(rates).ravel()})


def seconds(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


@contextmanager
def time_recording() -> Iterator[list[float]]:
    spent: list[float] = []

    def timed(original: Callable[..., None]) -> Callable[..., None]:
        return lambda *given, **named: spent.append(seconds(lambda: original(*given, **named)))

    publish = timed(commands.publish_forecast)

    def publish_forecast(result: Any, *rest: Any) -> None:
        result.frame  # noqa: B018 - the result itself, which is built on first use
        publish(result, *rest)

    places = [(Run, "record"), (Run, "update"), (commands, "publish_evaluation")]
    with ExitStack() as stack:
        stack.enter_context(patch.object(commands, "publish_forecast", publish_forecast))
        for owner, name in places:
            stack.enter_context(patch.object(owner, name, timed(getattr(owner, name))))
        yield spent


def recording() -> None:
    panel = Path(os.environ["AGENTSF_HOME"], "many.parquet")
    many_series().to_parquet(panel)
    with scripted_llm(playing({"Aim lower.": -1.0, "Lower still.": -1.0})) as llm:
        models = (f"scripted-{number}" for number in range(100))

        def ragpot(model: str) -> None:
            agentsf.evaluate("co2", methods="ragpot", **llm.options | {"llm": model})

        on_co2, with_llm = "evaluate --dataset co2 --methods", f"ragpot --llm-url {llm.url} --price 0,0 --llm"
        cases: dict[str, tuple[Callable[[], Any], str]] = {
            "co2, naive": (lambda: agentsf.evaluate("co2", methods="naive"), f"{on_co2} naive"),
            "co2, ragpot": (lambda: ragpot(next(models)), f"{on_co2} {with_llm} unseen"),
            "co2, ragpot, all cached": (lambda: ragpot("scripted-0"), f"{on_co2} {with_llm} scripted-0"),
            "10,000 series, naive": (
                lambda: agentsf.forecast(panel, 28, method="naive"),
                f"forecast {panel} --horizon 28 --method naive",
            ),
        }
        for name, (case, words) in cases.items():
            case()
            measured = []
            for _ in range(REPEATS):
                with time_recording() as spent:
                    measured.append((seconds(case), sum(spent)))
            whole, part = map(median, zip(*measured, strict=True))
            print(f"{name}: {part * 1e3:.0f} ms adds {part / (whole - part):.1%} to a call of {whole:.2f} s", end="")
            command = [sys.executable, "-m", "agentsf", *words.split()]
            whole = seconds(partial(subprocess.run, command, check=True, capture_output=True))
            print(f", and {part / (whole - part):.1%} to a command of {whole:.2f} s")


def spans(count: int = 10_000) -> None:
    import json

    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter, SpanExportResult

    def ours() -> None:
        with start_run("benchmark"):
            for _ in range(count):
                with span("Forecasting", "llm", PROMPT) as call:
                    call.outputs, call.tokens_in, call.tokens_out, call.cost_usd = REPLY, 900, 160, 0.0006

    def theirs() -> None:
        class ToFile(SpanExporter):
            def export(self, spans: Any) -> SpanExportResult:
                file.write(encode_spans(spans).SerializeToString())
                return SpanExportResult.SUCCESS

        with tempfile.TemporaryFile() as file:
            provider = TracerProvider()
            provider.add_span_processor(BatchSpanProcessor(ToFile(), max_queue_size=count))
            tracer = provider.get_tracer("benchmark")
            for _ in range(count):
                with tracer.start_as_current_span("Forecasting", attributes={"input": json.dumps(PROMPT)}) as call:
                    call.set_attributes({"output": REPLY, "tokens_in": 900, "tokens_out": 160, "cost_usd": 0.0006})
            provider.shutdown()

    own, peer = map(median, zip(*[(seconds(ours), seconds(theirs)) for _ in range(REPEATS)], strict=True))
    print(f"a span: {own / count * 1e6:.0f} µs, OpenTelemetry {peer / count * 1e6:.0f} µs ({peer / own:.1f} times)")


def trace(count: int = 50_000) -> None:
    shape = traced_graph("ragpot").shape
    with start_run("benchmark") as run, span("ragpot", "method"), span("ragpot", "graph", {"graph": shape}):
        for _ in range(count // 100):
            for node, calls in {"judge": 0, "memory_bank": 48, "forecaster": 49}.items():
                with span(node, "node", {"trials": calls}):
                    for origin in range(calls):
                        with span("Forecasting", "llm", PROMPT, window=("series", origin)) as call:
                            call.outputs, call.tokens_in, call.tokens_out, call.cost_usd = REPLY, 900, 160, 0.0006

    def open_trace() -> None:
        page.goto(f"{url}runs/{run.folder.name}/trace", wait_until="commit")
        ready = "['[role=treeitem]', '.diagram', '.span-detail h2'].every(part => document.querySelector(part))"
        page.wait_for_function(f"() => {ready}")

    with viewer() as url, chromium() as browser:
        times = []
        for _ in range(REPEATS):
            with watched_page(browser, url) as page:
                times.append(seconds(open_trace))
                totals = page.locator(".list-head span").first.text_content()
    print(f"{totals}: opens in {median(times):.2f} s")


def report() -> None:
    path, panel = Path(os.environ["AGENTSF_HOME"], "report.html"), many_series()
    with time_recording() as spent:
        agentsf.forecast(panel, 28, method="seasonal-naive", report=path)

    def until_charted(name: str, action: Callable[[], Any]) -> float:
        card = page.locator(".window-detail figure", has_text=name)
        return seconds(lambda: (action(), card.locator(".scatterlayer .trace").first.wait_for(state="attached")))

    with chromium() as browser, watched_page(browser, path.as_uri()) as page:
        opening = until_charted("item", lambda: page.goto(path.as_uri()))
        finding = until_charted("item 7777", lambda: page.get_by_label("Find a series", exact=True).fill("item 7777"))
    size = f"{path.stat().st_size / 1e6:.1f} MB"
    print(f"report of 10,000 series: {size}, written in {sum(spent):.1f} s, first chart in {opening:.1f} s, ", end="")
    print(f"another series in {finding:.2f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (recording, spans, trace, report)}
    os.environ["AGENTSF_HOME"] = home = tempfile.mkdtemp()
    try:
        for name in sys.argv[1:] or parts:
            parts[name]()
    finally:
        shutil.rmtree(home)
