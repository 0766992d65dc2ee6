"""pytorch-mppi at the wheel of our robot model, steering by our clearance and cost-to-go."""

import numpy as np
import torch
from pytorch_mppi import MPPI
from torch import Tensor

from mapnav_ros.bodies.drive import State
from mapnav_ros.bodies.robot import Robot
from mapnav_ros.core.arrays import FloatArray
from mapnav_ros.core.geometry import Twist

# Nav2's defaults.
SAMPLES, STEPS, STEP_SECONDS = 1000, 56, 0.05
# Tuned for the quickest drive across the demo map.
_NOISE = (0.5, 1.0)
_TEMPERATURE = 0.001
# Metres of cost-to-go that a step inside the robot's padding counts for.
_COLLISION_COST = 20.0


class MPPIDriver:
    """Everything is in the grid frame.

    Args:
        clearance, field: [rows, columns] at the vertices; `field` is the cost-to-go.
        period: seconds between two commands.
    """

    def __init__(
        self, robot: Robot, clearance: FloatArray, field: FloatArray, resolution: float, period: float
    ) -> None:
        self._resolution, self._shifts = resolution, round(period / STEP_SECONDS)
        self._last_vertex = field.shape[1] - 1, field.shape[0] - 1
        self._columns = field.shape[1]
        # One table, so that a state costs one look-up.
        usable = np.isfinite(field) & (clearance >= robot.padded_radius)
        costs = np.where(usable, field, field[usable].max() + _COLLISION_COST)
        self._costs = torch.from_numpy(costs.astype(np.float32).ravel())
        accel = torch.tensor([[robot.max_accel], [robot.max_turn_accel]])
        self._most_change, self._least_change = accel * STEP_SECONDS, -accel * STEP_SECONDS
        self._half_over_accel = 0.5 / accel
        no_cost = torch.zeros(SAMPLES)
        self._mppi = MPPI(
            self.move,
            lambda _state, _command: no_cost,
            nx=5,
            noise_sigma=torch.diag(torch.tensor(_NOISE) ** 2),
            num_samples=SAMPLES,
            horizon=STEPS,
            terminal_state_cost=self._cost,
            lambda_=_TEMPERATURE,
            u_min=torch.tensor([-robot.max_reverse_speed, -robot.max_turn_rate]),
            u_max=torch.tensor([robot.max_speed, robot.max_turn_rate]),
            U_init=torch.zeros(STEPS, 2),
        )

    @torch.inference_mode()
    def command(self, state: State) -> Twist:
        for _ in range(self._shifts - 1):
            self._mppi.shift_nominal_trajectory()
        return Twist(*self._mppi.command(torch.tensor(state)).tolist())

    def move(self, states: Tensor, commands: Tensor) -> Tensor:
        """`bodies.drive.move` for [K, 5] states and [K, 2] commands that are within the limits."""
        x, y, yaw = states.T[:3]
        velocity = states.T[3:]
        change = torch.clamp(commands.T.contiguous() - velocity, self._least_change, self._most_change)
        velocity = velocity + change
        distance, turn = torch.addcmul(
            velocity * STEP_SECONDS, change * change.abs(), self._half_over_accel, value=-1
        )
        heading = torch.add(yaw, turn, alpha=0.5)
        x, y = torch.addcmul(x, distance, heading.cos()), torch.addcmul(y, distance, heading.sin())
        return torch.stack([x, y, yaw + turn, *velocity]).T

    def _cost(self, states: Tensor, _commands: Tensor) -> Tensor:
        """[K] from [1, K, STEPS, 5]. Scoring whole rollouts at once is quicker than step by step."""
        column, row = (
            (states[0, :, :, axis] / self._resolution + 0.5).clamp_(0, last).int()
            for axis, last in enumerate(self._last_vertex)
        )
        vertices = torch.add(column, row, alpha=self._columns)
        return self._costs.index_select(0, vertices.flatten()).view(SAMPLES, STEPS).mean(1)
