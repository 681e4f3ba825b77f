"""Lanes: threads that each run a model on their own share of the cores.

A small model's products are too short to split well between cores, and a split product waits for its slowest core.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

T = TypeVar("T")
R = TypeVar("R")

_starting = threading.Lock()


def lanes(count: int, cores_each: int = 1) -> ThreadPoolExecutor:
    """torch's thread count belongs to the thread that sets it, but is also the default for later threads."""
    pool, together = ThreadPoolExecutor(count, "agentsf-lane"), threading.Barrier(count, timeout=60)

    def start(_: int) -> None:
        torch.get_num_threads()  # takes up the default now, and not at its first product
        torch.set_num_threads(cores_each)
        together.wait()  # or one thread could take two turns

    with _starting:
        default = torch.get_num_threads()
        try:
            list(pool.map(start, range(count)))
        finally:
            torch.set_num_threads(default)
    return pool


def lane_count(device: torch.device) -> int:
    return torch.get_num_threads() if device.type == "cpu" else 1


def in_lanes(work: Callable[[T], R], items: Sequence[T], device: torch.device) -> Iterator[R]:
    """The results in order. Each item has one core, so its sums are rounded alike however many cores there are."""
    if device.type != "cpu" or not items:
        yield from map(work, items)
        return
    with lanes(min(lane_count(device), len(items))) as pool:
        yield from pool.map(work, items)
