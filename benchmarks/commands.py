"""Times every command and the Python API on a small and a large input: cold, warm, and beside its peer.

python -m benchmarks.commands [WORD]    only the cases whose name holds WORD; also `browsing` and `scaling`

Cold is an empty AGENTSF_HOME, and warm is the same command again. Models are on disk in both. LLM calls go
to a scripted loopback server that answers at once, so those rows show our own overhead.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from benchmarks.chronos_speed import AGENTSF, STOCK_FORECAST, generated, timed
from tests.support.llm_server import scripted_llm
from tests.support.ragpot_llm import playing

API = "import sys, agentsf, pandas as pd; agentsf.forecast(pd.read_csv(sys.argv[1]), 14)"
STATSFORECAST = """
import sys, pandas as pd
from statsforecast import StatsForecast, models
rows = pd.read_csv(sys.argv[1], parse_dates=["ds"])
chosen = [models.Naive(), getattr(models, sys.argv[2])(season_length=7)]
engine = StatsForecast(chosen, freq="D", n_jobs=int(sys.argv[3]))
result = engine.cross_validation(14, rows, n_windows=3, step_size=14, level=[80])
print(((result[str(chosen[1])] - result["y"]) ** 2).mean())
"""


def cases(folder, llm):
    """Each is a name, our command, and its peer's commands."""
    python = [sys.executable, "-c"]
    with ProcessPoolExecutor(1) as apart:  # a child's peak memory starts from its parent's, so stay small
        files = {n: apart.submit(generated, folder, n, 730, "D", 7).result() for n in (1, 30, 100, 1000, 10_000)}
    yield "--help", [*AGENTSF, "--help"], []
    for count in (1, 100):
        stock = [[*python, STOCK_FORECAST, files[count], 14]]
        forecast = [*AGENTSF, "forecast", files[count], "--horizon", 14]
        yield f"forecast chronos-2, {count} series", [*forecast, "--method", "chronos-2"], stock
        yield f"forecast, {count} series", forecast, []
        yield f"agentsf.forecast(), {count} series", [*python, API, files[count]], []
    for method, model, counts in [("seasonal-naive", "SeasonalNaive", (1, 1000, 10_000)), ("ets", "AutoETS", (1, 30))]:
        for count in counts:
            options = ["--dataset", files[count], "--horizons", 14, "--max-windows", 3, "--methods", method]
            peers = [[*python, STATSFORECAST, files[count], model, jobs] for jobs in (1, -1)[: 1 + (count > 1)]]
            yield f"evaluate {method}, {count:,} series", [*AGENTSF, "evaluate", *options], peers
    for count in (1, 100):
        data = ["--dataset", files[count]]
        yield (
            f"evaluate ragpot, {count} series",
            [*AGENTSF, "evaluate", *data, "--horizons", 7, "--methods", "ragpot", *llm],
            [],
        )
        yield (
            f"optimize, {count} series",
            [*AGENTSF, "optimize", *data, "--horizon", 7, "--out", folder / "p.toml", *llm],
            [],
        )
        yield (
            f"ablate memory, {count} series",
            [*AGENTSF, "ablate", "memory", *data, "--horizons", 7, "--max-windows", 3, *llm],
            [],
        )
        training = ["--horizon", 7, "--max-steps", 100, "--out", folder / "model"]
        yield f"train ictsp, {count} series", [*AGENTSF, "train", "ictsp", *data, *training], []


def browsing(folder):
    """`runs`, and `view` up to its first answer, on copies of one stored run."""
    for count in (1, 1000):
        os.environ["AGENTSF_HOME"] = str(home := folder / f"runs{count}")
        subprocess.run(
            [*AGENTSF, "evaluate", "--dataset", "co2", "--methods", "analog"], capture_output=True, check=True
        )
        [run] = (home / "runs").iterdir()
        for number in range(1, count):
            shutil.copytree(run, f"{run}{number}")
        timed(f"runs, {count:,} stored", *AGENTSF, "runs")
        start = time.perf_counter()
        with subprocess.Popen(
            [*AGENTSF, "view", "--port", "0"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as viewer:
            build_opener(ProxyHandler({})).open(viewer.stdout.readline().strip() + "api/runs").read()
            print(f"{f'view, {count:,} stored':42} {time.perf_counter() - start:6.1f} s", flush=True)
            viewer.terminate()


def scaling(folder):
    """Each job at two sizes, ten times apart, cold."""

    def file(series, rows):
        with ProcessPoolExecutor(1) as apart:
            return apart.submit(generated, folder, series, rows, "min", 60).result()

    def windows(method, count):
        return ["evaluate", "--dataset", file(1, 20_000), "--horizons", 7, "--methods", method, "--max-windows", count]

    jobs = {
        "rows, forecast": (200_000, lambda n: ["forecast", file(1, n), "--horizon", 14]),
        "rows, evaluate analog": (
            200_000,
            lambda n: ["evaluate", "--dataset", file(1, n), "--horizons", 14, "--methods", "analog"],
        ),
        "series, forecast": (500, lambda n: ["forecast", file(n, 730), "--horizon", 14]),
        "windows, evaluate hybrid": (100, partial(windows, "hybrid")),
        "windows, evaluate analog": (200, partial(windows, "analog")),
    }
    for name, (size, words) in jobs.items():
        seconds = []
        for count in (size, 10 * size):
            os.environ["AGENTSF_HOME"] = tempfile.mkdtemp(dir=folder)
            seconds.append(timed(f"{count:,} {name}", *AGENTSF, *words(count)))
        print(f"  {seconds[1] / seconds[0]:.1f} times as long")


def main(word=""):
    with tempfile.TemporaryDirectory() as scratch, scripted_llm(playing({"Aim lower.": -2})) as server:
        llm = ["--llm", "scripted", "--llm-url", server.url, "--price", "0,0"]
        for number, (name, command, peers) in enumerate(cases(Path(scratch), llm)):
            if word in name:
                os.environ["AGENTSF_HOME"] = f"{scratch}/home{number}"
                ours = timed(name, *command)
                timed("  warm", *command)
                if peers:
                    print(f"  {min(timed('  peer', *peer) for peer in peers) / ours:.1f} times as fast as the peer")
        for part in (browsing, scaling):
            if word in part.__name__:
                part(Path(scratch))


if __name__ == "__main__":
    main(*sys.argv[1:])
