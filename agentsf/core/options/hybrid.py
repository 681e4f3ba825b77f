"""What the hybrid is made of."""

from dataclasses import dataclass

from agentsf.core.errors import InputError, unknown_name
from agentsf.core.method_table import methods_where
from agentsf.core.options.base import Options, option

AUTO = "auto"
_TOOLS = methods_where(lambda spec: spec.is_tool)


@dataclass(frozen=True, kw_only=True)
class HybridOptions(Options):
    tools: tuple[str, ...] = option(
        (),
        f"The methods to blend: {', '.join(_TOOLS)}. Or auto, to let the LLM add to the default ones.",
        metavar="A,B",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "tools", tuple(dict.fromkeys(str(name).lower() for name in self.tools)))
        for name in self.tools:
            if name not in (*_TOOLS, AUTO):
                raise unknown_name("tool", name, (*_TOOLS, AUTO))
        if AUTO in self.tools and len(self.tools) > 1:
            raise InputError("--tools takes auto or a list of tools, not both.")
