"""The futures that a walker's search imagined, for display."""

import math

import torch

from mapnav_ros.agents import walker_frames
from mapnav_ros.agents.mmn_agent import MMNAgent
from mapnav_ros.agents.walker_agent import WalkerAgent
from mapnav_ros.bodies.walker import ACTION_COUNT, CELL_SIZE
from mapnav_ros.core.arrays import FloatArray
from mapnav_ros.core.geometry import Pose


@torch.inference_mode()
def walker_rollouts(walker: WalkerAgent, readings: FloatArray, observations: FloatArray) -> list[FloatArray]:
    """[K, 2] each, in cells from the maze's bottom left: the last search's lines, best first.

    Args:
        readings, observations: those of the last `act`, for one walker.
    """
    agent = walker.agent
    if not isinstance(agent, MMNAgent):
        return []
    raw = walker.sight.observe(readings, observations).raw[0]
    x, y, quarters = raw[[walker_frames.X, walker_frames.Y, walker_frames.QUARTERS]].tolist()
    states = agent.model.decoder(torch.from_numpy(agent.search.trees[0].latent)).numpy()
    frame = Pose(x / CELL_SIZE, y / CELL_SIZE, quarters * math.pi / 2)
    points = frame.transform(states[:, :2] - states[0, :2])
    return [points[line] for line in agent.search.best_lines(ACTION_COUNT)]
