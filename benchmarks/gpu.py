"""Checks everything that runs on CUDA, on a machine that has a GPU.

python run python -m benchmarks.gpu

It runs the CUDA tests, times the default forecast of many series beside stock Chronos-2 in bfloat16, and scores ICTSP's
linear warm-up and its encoder under the long protocol. The last part takes hours, and resumes if it is stopped.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import torch

from benchmarks.chronos_speed import AGENTSF, many


def check(series, datasets, steps, out):
    subprocess.run([sys.executable, "-m", "pytest", "-n0", "tests/neural/test_cuda.py"], check=True)
    with tempfile.TemporaryDirectory() as scratch:
        many(Path(scratch), series)
    for phase in ("linear", "encoder"):
        training = ["--max-steps", str(steps), "--set", f"phase={phase}", "--out", str(out / phase)]
        scoring = ["--dataset", datasets, "--protocol", "long", "--methods", "ictsp"]
        subprocess.run([*AGENTSF, "evaluate", *scoring, *training], check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--series", type=int, default=10_000)
    parser.add_argument("--datasets", default="ETTh1,ETTh2,ETTm1,ETTm2,weather,exchange,illness")
    parser.add_argument("--steps", type=int, default=200_000, help="the most training steps for ICTSP")
    parser.add_argument("--out", type=Path, default=Path("gpu-results"))
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit(f"torch {torch.__version__} finds no CUDA GPU.")
    check(**vars(arguments))
