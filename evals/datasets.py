"""The named datasets: where they come from, and how they become a panel."""

import gzip
import hashlib
import io
import os
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from agentsf.core.errors import SetupError
from agentsf.core.progress import progress
from agentsf.core.series import Panel, Series
from agentsf.core.storage import home
from agentsf.data.calendars import infer_calendar

DOWNLOAD_ROOT = (
    "https://huggingface.co/datasets/thuml/Time-Series-Library/resolve/2b66e59ee19dac8f6f19fb5d4997f289fdfea357/"
)
_SENTINEL = -9999

ProtocolName = Literal["short", "long", "latest"]


@dataclass(frozen=True)
class Dataset:
    """A named dataset: what it measures, the protocol that it is scored under, and its published file."""

    description: str
    protocol: ProtocolName = "short"
    path: str = ""  # under DOWNLOAD_ROOT
    sha256: str = ""


def _transformer(station: int, interval: str, name: str, sha256: str) -> Dataset:
    description = (
        f"Oil temperature and six power loads of electricity transformer {station}, "
        f"in a county in China, recorded {interval}."
    )
    return Dataset(description, path=f"ETT-small/{name}.csv", sha256=sha256)


DATASETS = {
    "weather": Dataset(
        "Carbon dioxide concentration and twenty other readings of a weather station, taken every 10 minutes.",
        path="weather/weather.csv",
        sha256="34ee981d07313e51da2a50bb600072c8ae4a69cb4b0651f4cb93a069d7a2ba63",
    ),
    "ETTh1": _transformer(1, "hourly", "ETTh1", "f18de3ad269cef59bb07b5438d79bb3042d3be49bdeecf01c1cd6d29695ee066"),
    "ETTh2": _transformer(2, "hourly", "ETTh2", "a3dc2c597b9218c7ce1cd55eb77b283fd459a1d09d753063f944967dd6b9218b"),
    "ETTm1": _transformer(
        1, "every 15 minutes", "ETTm1", "6ce1759b1a18e3328421d5d75fadcb316c449fcd7cec32820c8dafda71986c9e"
    ),
    "ETTm2": _transformer(
        2, "every 15 minutes", "ETTm2", "db973ca252c6410a30d0469b13d696cf919648d0f3fd588c60f03fdbdbadd1fd"
    ),
    "exchange": Dataset(
        "Daily exchange rates of Australia, Britain, Canada, Switzerland, China, Japan, New Zealand and Singapore.",
        path="exchange_rate/exchange_rate.csv",
        sha256="48b4d9d3d508f5104162e85b9a6042e3557fde11aa9f2944eba8c0d0efc89842",
    ),
    "illness": Dataset(
        "Weekly counts and shares of patients with influenza-like illness, reported to the US CDC.",
        protocol="long",
        path="illness/national_illness.csv",
        sha256="93601f64d2566dc796ca4305adad8b8560c2db1a1ff04543c3bd813a7263570a",
    ),
    "co2": Dataset("Weekly carbon dioxide in the air at Mauna Loa, in parts per million.", protocol="latest"),
    "multi": Dataset("A generated random walk, with delayed copies and averages of it.", protocol="long"),
}


def dataset_name(text: str) -> str | None:
    """The dataset that `text` names, in any letter case."""
    return next((name for name in DATASETS if name.lower() == text.lower()), None)


def load_dataset(name: str, *, keep_sentinels: bool = False) -> Panel:
    """One series, with the other columns in `past`. Rows are taken by position, as the papers take them."""
    dataset = DATASETS[name]
    if name == "multi":
        from agentsf.evals.multi import multi_panel

        return replace(multi_panel(), description=dataset.description)
    table, target = (_co2(), "co2") if name == "co2" else (_benchmark_table(name), "OT")
    times = pd.DatetimeIndex(pd.to_datetime(table.pop("date")))
    columns = {str(column): table[column].to_numpy(dtype=float) for column in table}
    if not keep_sentinels:
        columns = {column: np.where(values == _SENTINEL, np.nan, values) for column, values in columns.items()}
    series = Series(id=target, values=columns.pop(target), times=times, calendar=infer_calendar(times), past=columns)
    return Panel(name=name, series=[series], target=target, description=dataset.description)


def _co2() -> pd.DataFrame:
    from statsmodels.datasets import co2

    return co2.load_pandas().data.reset_index(names="date")


def _benchmark_table(name: str) -> pd.DataFrame:
    dataset = DATASETS[name]
    path = _in_data_folder(name) or _download(name)
    try:
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    except (OSError, EOFError, zlib.error) as error:
        raise SetupError(f"Cannot read {path}: {error}. {_how_to_supply(name)}") from None
    if hashlib.sha256(content).hexdigest() != dataset.sha256:
        raise SetupError(
            f"{path} is not the published {name} file: its checksum differs. {_how_to_supply(name)} "
            "To score a changed copy, give its path to --dataset."
        )
    return pd.read_csv(io.BytesIO(content))


def _in_data_folder(name: str) -> Path | None:
    folder = os.environ.get("AGENTSF_DATA_DIR")
    if not folder:
        return None
    published = DATASETS[name].path
    names = [published, Path(published).name, f"{name}.csv"]
    candidates = [Path(folder).expanduser() / f"{file}{suffix}" for file in names for suffix in ("", ".gz")]
    return next((path for path in candidates if path.is_file()), None)


def _download(name: str) -> Path:
    import pooch

    dataset = DATASETS[name]
    pooch.get_logger().setLevel("WARNING")
    try:
        with progress(f"Fetching {name}", 1):
            return Path(
                pooch.retrieve(
                    DOWNLOAD_ROOT + dataset.path,
                    known_hash=f"sha256:{dataset.sha256}",
                    fname=Path(dataset.path).name,
                    path=home("datasets"),
                    downloader=pooch.HTTPDownloader(timeout=30),
                )
            )
    except OSError as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        fault = f"the server answered {status}" if status else "the connection failed"
    except ValueError:
        fault = "the file arrived damaged"
    raise SetupError(f"Could not download {name}: {fault}. {_how_to_supply(name)}")


def _how_to_supply(name: str) -> str:
    return f"Save {DOWNLOAD_ROOT}{DATASETS[name].path} in a folder, and set AGENTSF_DATA_DIR to that folder."
