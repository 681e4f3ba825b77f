"""The report: one HTML file that holds its own data, styles and scripts, and may load nothing else."""

import gzip
import os
import re
import time
from base64 import b64encode
from pathlib import Path
from typing import Any

import orjson
from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from agentsf.core.errors import InputError
from agentsf.core.storage import atomic, to_json
from agentsf.report.assets import STATIC, plotly_script, script_hash
from agentsf.runs.store import Run
from agentsf.runs.windows import INDEX, page_name, read_windows, windows_file

MOST_WINDOW_BYTES = 20_000_000
_START = 'import "report/report.js";'


def write_report(run: Run, overview: dict[str, Any], path: Path) -> None:
    facts = _without_folders(run.facts) | {"seconds": time.time() - run.facts["started"]}
    modules = {f"report/{file.name}": _data_url(file) for file in sorted(STATIC.glob("*.js"))}
    scripts = {
        "import_map": to_json({"imports": modules}).decode(),
        "plotly": plotly_script().read_text(encoding="utf-8"),
        "start": _START,
    }
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(_static("report.html"))
    page = template.render(
        title=f"{', '.join(dataset['name'] for dataset in facts['datasets'])}: agentsf {facts['command']}",
        error=facts.get("error"),
        verdicts=overview.get("verdicts", []),
        styles=Markup(_static("style.css")),
        hashes=Markup(" ".join(map(script_hash, scripts.values()))),
        data={"run": _packed(to_json({"facts": facts, "overview": overview})), **_windows(run.folder)},
        **{name: Markup(text) for name, text in scripts.items()},
    )
    try:
        with atomic(path.expanduser().resolve()) as draft:
            draft.write_bytes(page.encode())
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None


def _without_folders(facts: dict[str, Any]) -> dict[str, Any]:
    """A report is sent to others, so its paths start from the run's own folder, or else from ~."""
    told = {name: facts[name] for name in ("repeat", "options", "error") if name in facts}
    text = to_json(told).decode()
    for folder, short in {facts.get("folder", ""): "", str(Path.home()): f"~{os.sep}"}.items():
        if Path(folder).name:
            start, short = (to_json(path).decode()[1:-1] for path in (folder + os.sep, short))
            text = short.join(re.split(rf"(?<![\w/\\.]){re.escape(start)}", text))
    return {name: value for name, value in facts.items() if name != "folder"} | orjson.loads(text)


def _windows(folder: Path) -> dict[str, Markup]:
    """The index, and as many pages of each sheet as its share of the room holds."""
    if not (folder / windows_file(INDEX)).exists():
        return {INDEX: _packed(b"[]")}
    sheets, pages = orjson.loads(read_windows(folder / windows_file(INDEX))), {}
    for number, sheet in enumerate(sheets):
        room, held, total = MOST_WINDOW_BYTES // len(sheets), 0, len(sheet["series"])
        while room > 0 and held < total:
            name = page_name(number, held // sheet["page_size"])
            pages[name] = _packed(read_windows(folder / windows_file(name)))
            room, held = room - len(pages[name]), held + sheet["page_size"]
        sheet["held"] = min(held, total)
    return {INDEX: _packed(to_json(sheets)), **pages}


def _packed(text: bytes) -> Markup:
    return Markup(b64encode(gzip.compress(text, compresslevel=3, mtime=0)).decode())


def _static(name: str) -> str:
    return (STATIC / name).read_text(encoding="utf-8")


def _data_url(file: Path) -> str:
    return "data:text/javascript;charset=utf-8;base64," + b64encode(file.read_bytes()).decode()
