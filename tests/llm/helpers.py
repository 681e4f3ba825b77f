import subprocess
import sys
from pathlib import Path

from agentsf.core.options.compute import ComputeOptions
from agentsf.core.options.llm import LLMOptions
from agentsf.llm.client import LLMClient, Request
from agentsf.llm.replies import Numbers


def client_of(server=None, *, seed=0, **options):
    return LLMClient(LLMOptions(**{**(server.options if server else {}), **options}), ComputeOptions(seed=seed))


def requests(count, **settings):
    return [Request("forecast", "Echo it.", f"[{index}]", Numbers(1), **settings) for index in range(count)]


def echo(prompt):
    return prompt.splitlines()[1]


def in_turn(*answers):
    """A script that gives these answers in order, and then the last again."""
    left = list(answers)
    return lambda _: left.pop(0) if len(left) > 1 else left[0]


def python_process(code):
    return subprocess.Popen(
        [sys.executable, "-c", f"from tests.llm.helpers import *\n{code}"],
        cwd=Path(__file__).parents[2],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


class Spans(dict):
    def __bool__(self):
        return True

    def record(self, span):
        self[span.id] = span
