"""Acting with MMN: read the context, encode the state, search, and improve on the prior."""

import numpy as np
import torch
from pydantic import Field

from mapnav_ros.agents.interface import Choice, View
from mapnav_ros.agents.mmn import MMN
from mapnav_ros.agents.search import Roots, TreeSearch
from mapnav_ros.core.settings import Settings


class SearchSettings(Settings):
    """The improved policy is softmax(prior_weight * logits + q_weight * Q)."""

    simulations: int = Field(16, ge=0, le=10_000, description="0 acts on the prior alone")
    exploration: float = Field(1.0, gt=0, description="PUCT's weight on the prior, in steps")
    prior_weight: float = Field(0.9, gt=0, le=1, description="under 1 keeps the policy from collapsing")
    q_weight: float = Field(4.0, gt=0)


class MMNAgent:
    def __init__(self, model: MMN, settings: SearchSettings, threads: int = 1) -> None:
        self.model, self.settings = model, settings
        self.search = TreeSearch(model, settings.simulations, exploration=settings.exploration, threads=threads)

    @torch.inference_mode()
    def roots(self, view: View) -> Roots:
        conditioning = self.model.condition(torch.from_numpy(view.context))
        latent = self.model.encode(torch.from_numpy(view.state[:, None]), conditioning)
        return Roots(
            latent.numpy()[:, 0],
            np.ascontiguousarray(conditioning.embedding.numpy()),
            np.ascontiguousarray(conditioning.head_bias.numpy()),
            goal_value=-view.baseline,
            noise=np.zeros((len(latent), self.model.shape.actions), np.float32),
        )

    def choose(self, view: View) -> Choice:
        searched = self.search(self.roots(view))
        scores = self.settings.prior_weight * searched.logits + self.settings.q_weight * searched.q
        policy = np.exp(scores - scores.max(1, keepdims=True))
        policy /= policy.sum(1, keepdims=True)
        return Choice(scores.argmax(1), policy, (policy * searched.q).sum(1) + view.baseline)
