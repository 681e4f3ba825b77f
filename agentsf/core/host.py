"""What a call changes in its host process while it runs, and puts back: the environment and the garbage collector."""

import gc
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

# They turn off what our libraries would otherwise fetch, load or send unasked.
_SWITCHES = {
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",  # or it loads any .env file above its own folder
    "LANGGRAPH_STRICT_MSGPACK": "true",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DISABLE_SAFETENSORS_CONVERSION": "1",  # or transformers asks the hub to convert a model with only .bin weights
    # threadpoolctl and scikit-learn set these two once, on import, and an OpenMP that loads in a later call needs them.
    "KMP_DUPLICATE_LIB_OK": "True",
    "KMP_INIT_AT_FORK": "FALSE",
}
# By torch, polars and a local Dask cluster. They are named, so that what the host sets meanwhile stands.
_SET_BY_LIBRARIES = (
    *("TORCHINDUCTOR_CACHE_DIR", "_RJEM_MALLOC_CONF", "PYTHONHASHSEED", "MALLOC_TRIM_THRESHOLD_", "__DASK_PARENT_PID"),
    *("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"),
)


def set_switches() -> None:
    """For a process of our own, before those libraries load. What the user has set stands."""
    for name, value in _SWITCHES.items():
        os.environ.setdefault(name, value)


def _shared(change: Callable[[], AbstractContextManager[None]]) -> Callable[[], Any]:
    """Calls may overlap in threads, so the first to begin makes the change and the last to end undoes it."""
    lock, undo, users = threading.Lock(), ExitStack(), 0

    @contextmanager
    def use() -> Iterator[None]:
        nonlocal users
        with lock:
            if not users:
                undo.enter_context(change())
            users += 1
        try:
            yield
        finally:
            with lock:
                users -= 1
                if not users:
                    undo.close()

    return use


@_shared
@contextmanager
def switches() -> Iterator[None]:
    before = {name: os.environ.get(name) for name in (*_SWITCHES, *_SET_BY_LIBRARIES)}
    set_switches()
    yield
    for name, value in before.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


@_shared
@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """While torch and its like load, the garbage collector would walk all their objects several times."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000)
    yield
    gc.set_threshold(*usual)


@contextmanager
def during_call() -> Iterator[None]:
    with switches(), _collecting_seldom():
        yield
