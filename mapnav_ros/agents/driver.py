"""A trained agent at the wheel of a differential drive."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from mapnav_ros.agents import drive_context
from mapnav_ros.agents.checkpoint import load_agent
from mapnav_ros.agents.drive_context import SHAPE
from mapnav_ros.agents.interface import Agent, View
from mapnav_ros.agents.kinds import Kind
from mapnav_ros.agents.mmn_agent import MMNAgent
from mapnav_ros.bodies.drive import State, limits_of
from mapnav_ros.bodies.robot import Robot
from mapnav_ros.core.arrays import FloatArray
from mapnav_ros.core.geometry import Twist
from mapnav_ros.maps.belief import Belief

_ROLLOUTS = 5


class Driver:
    def __init__(self, agent: Agent, robot: Robot) -> None:
        self.agent, self._robot = agent, robot
        self._limits = limits_of(robot)

    def command(self, state: State, last: Twist, belief: Belief, field: FloatArray) -> tuple[float, float]:
        """The wanted speed and turn rate, before the shield."""
        context = np.empty((1, SHAPE.context), np.float32)
        drive_context.describe(
            state, *last, self._limits, belief.clearance, field, belief.resolution, context[0]
        )
        root = drive_context.relative_states(np.array([[state]]), np.array([self._limits]))[:, 0]
        choice = self.agent.choose(View(context, root))
        return drive_context.command_of(int(choice.action[0]), self._limits)

    @torch.inference_mode()
    def rollouts(self) -> list[FloatArray]:
        """[K, 2] each, in the robot's frame: the last search's best lines, decoded from their latents."""
        if not isinstance(self.agent, MMNAgent):
            return []
        search = self.agent.search
        states = self.agent.model.decoder(torch.from_numpy(search.trees[0].latent)).numpy()
        points = (states[:, :2] - states[0, :2]) * self._robot.max_speed
        return [points[line] for line in search.best_lines(_ROLLOUTS)]


def load_driver(planner: str, checkpoint: Path | None, robot: Robot) -> Driver:
    kind = Kind(agent="mah" if planner == "mah" else "mmn")
    search: dict[str, Any] = {"simulations": 0} if planner == "policy" else {}
    return Driver(load_agent(kind, SHAPE, checkpoint, **search)[0], robot)
