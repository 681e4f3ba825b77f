"""The files that both the report and the viewer put in a page."""

import hashlib
from base64 import b64encode
from importlib.resources import files
from pathlib import Path

STATIC = Path(__file__).with_name("static")
STOPS = Path(__file__).with_name("findings") / "stops.json"  # as data, since the viewer words a running search too


def plotly_script() -> Path:
    return Path(str(files("plotly") / "package_data" / "plotly.min.js"))


def script_hash(script: str) -> str:
    """How a content security policy names an inline script that may run."""
    return f"'sha256-{b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
