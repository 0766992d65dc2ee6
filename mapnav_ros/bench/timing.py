"""Timing rivals in turns, so that whatever else the machine does falls on all of them alike."""

import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, TypedDict

# Yields the calls to time. What it does between two of them is not timed.
Rival = Iterator[Callable[[], object]]

_TURNS = 7
_TURN_SECONDS = 0.15


class Timing(NamedTuple):
    """The median wall time of a call, and the CPU seconds that the calls used per second."""

    ms: float
    cores: float


class Row(TypedDict):
    name: str
    ours_ms: float
    peer: str
    peer_ms: float
    ratio: float
    ours_cores: float
    peer_cores: float


def compare(name: str, ours: Rival, peers: Mapping[str, Rival]) -> Row:
    """Ours against the fastest of the peers."""
    our_timing, *peer_timings = _time_in_turns([ours, *peers.values()])
    peer_timing, peer = min(zip(peer_timings, peers, strict=True))
    return Row(
        name=name,
        ours_ms=our_timing.ms,
        peer=peer,
        peer_ms=peer_timing.ms,
        ratio=peer_timing.ms / our_timing.ms,
        ours_cores=our_timing.cores,
        peer_cores=peer_timing.cores,
    )


def _time_in_turns(rivals: list[Rival]) -> list[Timing]:
    for rival in rivals:
        _turn(rival)  # compiles and warms up
    calls: list[list[tuple[float, float]]] = [[] for _ in rivals]
    for _ in range(_TURNS):
        for rival, log in zip(rivals, calls, strict=True):
            log += _turn(rival)
    timings = []
    for log in calls:
        wall, cpu = zip(*log, strict=True)
        timings.append(Timing(1000 * statistics.median(wall), sum(cpu) / sum(wall)))
    return timings


def _turn(rival: Rival) -> list[tuple[float, float]]:
    """The wall and CPU seconds of each call in one turn."""
    calls = []
    end = time.perf_counter() + _TURN_SECONDS
    for call in rival:
        cpu, wall = time.process_time(), time.perf_counter()
        call()
        now = time.perf_counter()
        calls.append((now - wall, time.process_time() - cpu))
        if now >= end:
            break
    return calls
