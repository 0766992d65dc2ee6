"""Learning from motion which cells of a map can be entered."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mapnav_ros.agents.interface import Shape
from mapnav_ros.core.arrays import FloatArray

_NEARBY = 9
# Adam moves a weight at a fixed pace, and this one has far to go.
_GAIN = 20.0
_DEAREST = 1e6


class Passability(nn.Module):
    """Predicts which of the nine nearby cells the walker is in after a step.

    A cell's logit is what the state and action suggest, plus a learned number for its value on the
    map. A value that the walker never enters gets a low one, and so a high cost. Both start equal.
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self._actions = shape.actions
        self.motion = nn.Sequential(
            nn.Linear(shape.state + shape.actions, 32), nn.ReLU(), nn.Linear(32, _NEARBY)
        )
        self.by_map_value = nn.Parameter(torch.zeros(2))

    @torch.no_grad()
    def costs(self) -> FloatArray:
        """[2] the cost of crossing a cell whose map value is 0, and 1. The cheaper costs 1."""
        logits = _GAIN * self.by_map_value.double()
        return (logits.max() - logits).exp().clamp(max=_DEAREST).numpy()

    def loss(self, nearby: Tensor, state: Tensor, action: Tensor, entered: Tensor) -> Tensor:
        """The cross-entropy of the cells entered.

        Args:
            nearby: [B, 9] map values.
            entered: [B] which of those cells the walker was in next.
        """
        logits = self.motion(torch.cat([state, functional.one_hot(action, self._actions)], 1))
        return functional.cross_entropy(logits + _GAIN * self.by_map_value[nearby.long()], entered)
