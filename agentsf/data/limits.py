"""The most that the reader takes. Each limit is checked before the memory that it guards is spent."""

from numbers import Integral

from agentsf.core.errors import InputError

MAX_BYTES = 2_000_000_000  # of a file, once unpacked
MAX_ROWS = 50_000_000  # in a file, and again once its gaps are filled
MAX_COLUMNS = 20_000
MAX_CELLS = 500_000_000  # rows times columns, once gaps are filled
MAX_SHEET_CELLS = 25_000_000  # up to its last used cell; each becomes a Python object
MAX_SERIES = 200_000
MAX_HORIZON = 10_000
MAX_NOTES = 100_000
MAX_RECURRENCES = 250_000  # of one note, from its date to the end of the forecast
MAX_NOTE_LENGTH = 1_000


def check_limit(count: int, limit: int, what: str, place: str, way_out: str = "Split it into parts.") -> None:
    if count > limit:
        raise InputError(f"{place} has more than {limit:,} {what}, which is the limit. {way_out}")


def check_horizon(horizon: int) -> None:
    if not isinstance(horizon, Integral) or isinstance(horizon, bool):
        raise InputError(f"--horizon takes a whole number of rows, not {horizon!r}.")
    if not 1 <= horizon <= MAX_HORIZON:
        raise InputError(f"The horizon must be from 1 to {MAX_HORIZON:,} rows, not {horizon:,}.")
