"""`agentsf ask`, from its options to a stored run."""

import json
import shlex
from pathlib import Path
from typing import Any

from langchain_core.messages import HumanMessage, ToolCall, ToolMessage
from langchain_core.tools import BaseTool

from agentsf.agents.asking.answerer import Answerer
from agentsf.agents.asking.figures import MARK, checked
from agentsf.agents.prompting import Prompter
from agentsf.core.errors import InputError
from agentsf.core.host import during_call
from agentsf.core.options.settings import Settings
from agentsf.data import limits
from agentsf.evals.record import opening_facts, usage_facts
from agentsf.graphs.ask import ask_graph, traced_call
from agentsf.graphs.resources import Resources
from agentsf.report.publish import publish_tables
from agentsf.report.results import Result
from agentsf.report.verdict import Verdict
from agentsf.runs.catalog import Catalog
from agentsf.runs.store import start_run
from agentsf.tools.folder import Folder, real_path
from agentsf.tools.toolset import get_tools


@during_call()
def run_question(
    question: str, *, file: str | None, notes: str | None, run: str | None, root: Path | None, **options: Any
) -> Result:
    """The tools use no LLM, so their commands give the same numbers without one."""
    resources, tools = Resources(Settings.of(options, "ask")), get_tools(root)
    limits.check_limit(len(question), limits.MAX_NOTE_LENGTH, "characters", "The question", "Shorten it.")
    if not resources.llm.named:
        raise InputError("ask needs an LLM. Name one with --llm.")
    resources.llm.check()
    run = run and Catalog().find(run).id  # "latest" is about to mean this question's own run
    named = {"file": _within(file, root), "notes_file": _within(notes, root), "run": run}
    about: dict[str, Any] = {name: value for name, value in named.items() if value}

    facts = opening_facts(["ask", question], {"notes": notes, "run": run, "root": root, **options}, [])
    facts["repeat"] += f" --file {shlex.quote(file)}" if file else ""
    facts["llms"] = [resources.llm.model]
    with start_run(datasets=[], **facts) as stored:
        try:
            about |= _first_calls(tools, about)
            answerer = Answerer(Prompter(resources.llm, resources.templates), tools, about)
            messages = ask_graph(tools).run({"messages": [HumanMessage(question)]}, answerer)["messages"]
        finally:
            stored.update(**usage_facts(resources.llm.usage))
        results = [
            json.loads(message.text)
            for message in messages
            if isinstance(message, ToolMessage) and message.status != "error"
        ]
        results = [*(about[name] for name in ("look", "read_run") if isinstance(about.get(name), dict)), *results]
        answer, unchecked = checked(messages[-1].text, [question, *map(_without_paths, results)])
        commands = list(dict.fromkeys(result["command"] for result in results if result.get("command")))
        lines = [f"A figure marked{MARK} is in no tool's result, so do not rely on it."] * bool(unchecked)
        lines += ["For the same numbers with no LLM:", *commands] * bool(commands)
        found = {"answer": answer, "unchecked": unchecked, "commands": commands}
        stored.update(**found)
        publish_tables([], Verdict(question, [answer, *lines], []), stored)
    usage = {"used": True, "cost_usd": resources.llm.usage.cost_usd, "calls": resources.llm.usage.calls}
    return {"run": stored.folder.name, **found, "llm": usage, "messages": [answer, *[""] * bool(lines), *lines]}


def _first_calls(tools: list[BaseTool], about: dict[str, Any]) -> dict[str, Any]:
    """The results that the LLM would ask for first anyway."""
    results = {}
    for tool in tools:
        if (key := {"look": "file", "read_run": "run"}.get(tool.name, "")) in about:
            call = ToolCall(type="tool_call", id=tool.name, name=tool.name, args={key: about[key]})
            message = traced_call(call, tool.invoke)
            results[tool.name] = message.text if message.status == "error" else json.loads(message.text)
    return results


def _within(file: str | None, root: Path | None) -> str | None:
    """Its path from the root, so that the LLM is sent no more of it."""
    if not file:
        return None
    folder = Folder(root)
    path = folder.file(str(real_path(file)), " Name another --root.")
    if not path.is_file():
        raise InputError(f"There is no file {file}.")
    return path.relative_to(folder.path).as_posix()


def _without_paths(result: dict[str, Any]) -> str:
    """Of a command, only the numbers that stand alone, such as its horizon, may vouch for a figure."""
    numbers = [word for word in result.get("command", "").split() if word.replace(".", "").isdecimal()]
    return json.dumps({**result, "command": numbers}, ensure_ascii=False)
