"""What a forecast gives beside its table."""

from pathlib import Path

from agentsf.core.options.base import Options, group, option


@group
class OutputOptions(Options):
    """The options that only `forecast` has."""

    save_notes: str | Path | None = option(
        None, "Write every note, with what the LLM read or edited, as a file for --notes.", metavar="FILE"
    )
