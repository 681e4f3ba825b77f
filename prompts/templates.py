"""Loads the prompt templates: ours, or the user's where they have written their own."""

from pathlib import Path
from typing import Any

from jinja2 import FileSystemLoader, StrictUndefined
from jinja2.sandbox import SandboxedEnvironment

BUILT_IN = Path(__file__).parent


class Templates:
    def __init__(self) -> None:
        self._environment = SandboxedEnvironment(
            loader=FileSystemLoader(BUILT_IN),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )

    def render(self, template: str, /, **fields: Any) -> str:
        """Fill `prompts/<template>.jinja`."""
        return self._environment.get_template(f"{template}.jinja").render(fields).strip()
