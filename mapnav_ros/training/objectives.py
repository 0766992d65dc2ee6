"""What each agent minimises."""

import copy
from typing import NamedTuple, Protocol

import torch
from torch import Tensor
from torch.nn import functional

from mapnav_ros.agents.mah import QNetwork
from mapnav_ros.agents.mmn import MMN
from mapnav_ros.agents.network import Network
from mapnav_ros.core.arrays import FloatArray
from mapnav_ros.sim.task import Task
from mapnav_ros.training.config import Config
from mapnav_ros.training.replay import Steps


class Losses(NamedTuple):
    """Weighted terms, each [B], and [B] errors for the replay's priorities."""

    terms: dict[str, Tensor]
    errors: FloatArray


class Objective(Protocol):
    """A loss on windows from the replay.

    Attributes:
        window: steps in each.
        contexts: the rows of a window whose context it needs.
    """

    window: int
    contexts: tuple[int, ...]

    def __call__(self, windows: Steps, observed: Tensor) -> Losses:
        """`observed` is [B, window + 1, state], under each window's first context."""


class MMNObjective:
    """Section 3.4: value gradients through the unrolled model, and its alignment with what happened."""

    contexts: tuple[int, ...] = (0,)

    def __init__(self, model: MMN, config: Config) -> None:
        self._model, self._config, self.window = model, config, config.unroll

    def __call__(self, windows: Steps, observed: Tensor) -> Losses:
        model, config = self._model, self._config
        context, baseline, _, action, policy, target, left, arrived = map(torch.from_numpy, windows)
        real = (torch.arange(self.window + 1) <= left[:, :1]).float()
        under_way = real * ~arrived

        conditioning = model.condition(context[:, 0])
        encoded = model.encode(observed, conditioning)
        unrolled = [encoded[:, 0]]
        for step in range(self.window):
            unrolled.append(model.transition(unrolled[-1], action[:, step], conditioning.embedding))
        latents = torch.stack(unrolled, 1)
        logits, value, progress, arrival = model.predict(latents, conditioning)

        value_loss = _huber(value, target)
        arrival_loss = functional.binary_cross_entropy_with_logits(arrival, arrived.float(), reduction="none")
        terms = {
            "policy": under_way * -(policy * logits.log_softmax(-1)).sum(-1),
            "value": under_way * config.value_weight * value_loss,
            "progress": real * config.value_weight * _huber(progress, baseline - baseline[:, :1]),
            "arrival": real * arrival_loss,
            # The paper's d(s', s'-hat). Both sides learn, since a frozen target that shares the encoder
            # runs away. Decoding the observation is what keeps the latents from collapsing.
            "alignment": real * config.alignment_weight * (latents - encoded).square().mean(-1),
            "decoding": real * config.decoding_weight * (model.decoder(latents) - observed).square().sum(-1),
        }
        return Losses({name: term.mean(1) for name, term in terms.items()}, value_loss[:, 0].detach().numpy())


class MAHObjective:
    """Double Q-learning on n-step returns, against a copy of the network that lags."""

    contexts: tuple[int, ...] = (0, -1)

    def __init__(self, model: QNetwork, task: Task, config: Config) -> None:
        self._model, self._config, self.window = model, config, config.n_step
        self._states, self._lagging, self._calls = task.states, copy.deepcopy(model), 0

    def __call__(self, windows: Steps, observed: Tensor) -> Losses:
        if self._calls % self._config.target_period == 0:
            self._lagging.load_state_dict(self._model.state_dict())
        self._calls += 1
        context, baseline, _, action, _, _, left, arrived = map(torch.from_numpy, windows)
        with torch.no_grad():
            last = context[:, 1], torch.from_numpy(self._states(windows.raw[:, -1:].copy())[:, 0])
            ahead = self._lagging(*last).gather(1, self._model(*last).argmax(1, keepdim=True))[:, 0]
            discount, taken = self._model.settings.discount, left[:, :-1] > 0
            rewards = (baseline.diff(dim=1) - 1) * taken * discount ** torch.arange(self.window)
            target = rewards.sum(1) + discount ** taken.sum(1) * ahead * ~arrived[:, -1]
        q = self._model(context[:, 0], observed[:, 0]).gather(1, action[:, :1])[:, 0]
        return Losses({"q": _huber(q, target)}, (q.detach() - target).abs().numpy())


def objective_of(model: Network, task: Task, config: Config) -> Objective:
    if isinstance(model, MMN):
        return MMNObjective(model, config)
    assert isinstance(model, QNetwork)
    return MAHObjective(model, task, config)


def _huber(predicted: Tensor, target: Tensor) -> Tensor:
    return functional.smooth_l1_loss(predicted, target, reduction="none", beta=0.15)
