"""MAH, the model-free agent: a duelling Q-network on MMN's reader, encoder and head."""

import torch
from torch import Tensor

from mapnav_ros.agents.interface import Choice, Shape, View
from mapnav_ros.agents.network import Network, NetworkSettings


class QNetwork(Network):
    def __init__(self, shape: Shape, settings: NetworkSettings, learns_costs: bool = False) -> None:
        super().__init__(shape, settings, shape.actions + 1, learns_costs)

    def forward(self, context: Tensor, state: Tensor) -> Tensor:
        """[B, actions] Q of the shaped rewards."""
        conditioning = self.condition(context)
        out = self.head(self.encode(state[:, None], conditioning), conditioning)[:, 0]
        advantage = out[:, :-1]
        return out[:, -1:] + advantage - advantage.mean(1, keepdim=True)


class MAHAgent:
    """Greedy in Q."""

    def __init__(self, model: QNetwork) -> None:
        self.model = model

    @torch.inference_mode()
    def choose(self, view: View) -> Choice:
        q = self.model(torch.from_numpy(view.context), torch.from_numpy(view.state))
        value, action = q.max(1)
        greedy = torch.nn.functional.one_hot(action, q.shape[1]).float()
        return Choice(action.numpy(), greedy.numpy(), value.numpy())

    def refresh(self) -> None:
        """The model is read afresh for every choice."""
