"""Gradient steps on windows from the replay."""

import math

import torch

from mapnav_ros.agents.mmn import MMN
from mapnav_ros.sim.task import Task
from mapnav_ros.training.config import Config
from mapnav_ros.training.mmn_loss import mmn_losses
from mapnav_ros.training.replay import Steps

_LARGEST_GRADIENT = 5.0


class Learner:
    def __init__(self, model: MMN, task: Task, config: Config) -> None:
        self.model, self._states, self._config = model, task.states, config
        self._parameters = list(model.parameters())
        self._optimiser = torch.optim.Adam(self._parameters, config.learning_rate, fused=True)

    def update(self, windows: Steps, progress: float) -> dict[str, float]:
        """One step, at the learning rate for this share of the run. Returns the loss's terms."""
        first, final = self._config.learning_rate, self._config.final_learning_rate
        self._optimiser.param_groups[0]["lr"] = final + (first - final) * (1 + math.cos(math.pi * progress)) / 2
        losses = mmn_losses(self.model, windows, self._states(windows.raw), self._config)
        self._optimiser.zero_grad()
        torch.autograd.backward(list(losses.values()))
        torch.nn.utils.clip_grad_norm_(self._parameters, _LARGEST_GRADIENT, foreach=True)
        self._optimiser.step()
        return {name: loss.item() for name, loss in losses.items()}
