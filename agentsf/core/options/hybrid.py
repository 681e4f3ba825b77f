"""What the hybrid is made of."""

from pathlib import Path
from typing import TYPE_CHECKING, Union

from agentsf.core.errors import InputError, unknown_name
from agentsf.core.method_table import methods_where
from agentsf.core.options.base import Converted, Many, Options, group, option

if TYPE_CHECKING:
    from agentsf.core.method import Method

AUTO = "auto"
_TOOLS = methods_where(lambda spec: spec.is_tool)


@group
class HybridOptions(Options):
    """The options of the hybrid."""

    tools: Many[Union[str, "Method"]] = option(
        (),
        f"The methods to blend: {', '.join(_TOOLS)}, or module:Class for your own. "
        "auto lets the LLM add to the default ones.",
        metavar="A,B",
    )
    base_model: Converted[str | Path | None, str | None] = option(
        None,
        "A pretrained forecaster in Chronos-2's place: chronos-bolt, chronos-3, timesfm, a hub name or a folder.",
        metavar="NAME",
    )

    def __post_init__(self) -> None:
        if isinstance(self.base_model, Path):
            object.__setattr__(self, "base_model", str(self.base_model))
        super().__post_init__()
        object.__setattr__(self, "tools", tuple({_identity(tool): tool for tool in map(_known, self.tools)}.values()))
        if AUTO in self.tools and len(self.tools) > 1:
            raise InputError("--tools takes auto or a list of tools, not both.")


def _known(tool: "str | Method") -> "str | Method":
    from agentsf.core.method import Method  # it loads numpy, which --help does without

    if isinstance(tool, Method) or (isinstance(tool, str) and ":" in tool):
        return tool
    if str(tool).lower() not in (*_TOOLS, AUTO):
        unknown = unknown_name("tool", str(tool), (*_TOOLS, AUTO))
        raise InputError(f"{unknown} Or give your own Method, as an instance or as module:Class.")
    return tool.lower()


def _identity(tool: "str | Method") -> str | int:
    return tool if isinstance(tool, str) else id(tool)
