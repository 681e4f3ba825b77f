"""Running on Dask."""

from agentsf.core.errors import InputError
from agentsf.core.options.base import Options, group, option


@group
class ClusterOptions(Options):
    """The options that move the work to Dask."""

    scheduler: str | None = option(None, "Run on this Dask scheduler's workers.", metavar="ADDRESS")
    workers: int | None = option(None, "Run on a local Dask cluster of this many processes.", least=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.scheduler and self.workers:
            raise InputError("Give --scheduler or --workers, not both.")
