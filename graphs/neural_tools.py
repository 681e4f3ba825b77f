"""The trained tools, as the table of methods builds them. torch loads only when one is asked for."""

from typing import TYPE_CHECKING

from agentsf.graphs.resources import Resources

if TYPE_CHECKING:
    from agentsf.neural.ictsp.tool import IctspTool
    from agentsf.neural.timefk.tool import TimefkTool


def ictsp(resources: Resources) -> "IctspTool":
    from agentsf.neural.ictsp.tool import IctspTool

    return IctspTool(resources.neural, resources.compute)


def timefk(resources: Resources) -> "TimefkTool":
    from agentsf.neural.timefk.tool import TimefkTool

    return TimefkTool(resources.templates.render, resources.neural, resources.compute)
