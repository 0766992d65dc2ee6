"""The one episode runner: a Navigator drives the floor simulator to a goal."""

import time
from dataclasses import dataclass, replace

import numpy as np

from mapnav_ros.core.arrays import FloatArray
from mapnav_ros.core.errors import ErrorCode, NavigationError
from mapnav_ros.core.geometry import Pose
from mapnav_ros.maps.grid import Grid
from mapnav_ros.navigation.navigator import Navigator
from mapnav_ros.navigation.types import Goal, Observation
from mapnav_ros.sim.floor import FloorSim, SimSettings

TICK = 0.1


@dataclass(frozen=True)
class Episode:
    """What happened, from the start until the robot was at rest.

    Attributes:
        outcome: "reached", or the error's name in lower case.
        message: the cause of a failure.
        fallback_share: of the control steps, those in which pure pursuit stood in.
        decision_ms: [steps] the time that each call of the Navigator took.
        trajectory: [T, 4] true time, x, y and yaw in the world's frame.
    """

    outcome: str
    message: str
    time_s: float
    path_m: float
    contacts: int
    fallback_share: float
    decision_ms: FloatArray
    trajectory: FloatArray


def run_episode(
    navigator: Navigator,
    world: Grid,
    start: Pose,
    goal: Goal,
    *,
    world_start: Pose | None = None,
    settings: SimSettings | None = None,
    seed: int = 0,
) -> Episode:
    """Drive from `start` to `goal`, both in the map's frame, with true poses and a fresh belief.

    Args:
        world_start: where `start` is in the world's frame, if the frames differ.
    """
    sim = FloorSim(world, navigator.robot, world_start or start, settings, seed)
    world_in_map = start.compose(world_start.inverse()) if world_start else Pose()
    rows = [(0.0, *sim.pose)]
    timings: list[float] = []
    fallbacks = 0

    def tick() -> None:
        sim.advance(min(navigator.period, TICK))
        rows.append((round(sim.time, 6), *sim.pose))

    navigator.reset()
    try:
        navigator.set_goal(goal)
        if sim.overlaps and navigator.grid.contains(start.x, start.y):
            raise NavigationError(
                ErrorCode.START_OCCUPIED, "the robot starts inside something of the simulated world"
            )
        while True:
            pose = world_in_map.compose(sim.pose)
            observation = Observation(sim.time, pose, sim.twist, replace(sim.scan(), pose=pose))
            began = time.perf_counter()
            decision = navigator.step(observation)
            timings.append(1000 * (time.perf_counter() - began))
            fallbacks += decision.fallback
            sim.command(decision.command)
            if decision.done:
                error = decision.error
                break
            tick()
    except NavigationError as refusal:
        error = refusal
    while not sim.settled:
        tick()

    trajectory = np.array(rows)
    return Episode(
        outcome=error.code.name.lower() if error else "reached",
        message=str(error or ""),
        time_s=rows[-1][0],
        path_m=float(np.hypot(*np.diff(trajectory[:, 1:3], axis=0).T).sum()),
        contacts=sim.contacts,
        fallback_share=fallbacks / max(len(timings), 1),
        decision_ms=np.array(timings),
        trajectory=trajectory,
    )
