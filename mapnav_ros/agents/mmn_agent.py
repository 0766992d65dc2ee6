"""Acting with MMN: read the context, encode the state, search, and improve on the prior."""

from typing import Literal

import numpy as np
import torch
from pydantic import Field

from mapnav_ros.agents.interface import Choice, View
from mapnav_ros.agents.mmn import MMN
from mapnav_ros.agents.search import Roots, TreeSearch
from mapnav_ros.core.arrays import FloatArray
from mapnav_ros.core.settings import Settings

_DIRICHLET_ALPHA = 0.5


class SearchSettings(Settings):
    """The search's policy is softmax(prior_weight * logits + q_weight * Q), or the share of visits."""

    simulations: int = Field(16, ge=0, le=10_000, description="0 acts on the prior alone")
    exploration: float = Field(1.0, gt=0, description="PUCT's weight on the prior, in steps")
    policy: Literal["q", "visits"] = "q"
    prior_weight: float = Field(0.9, gt=0, le=1, description="under 1 keeps the policy from collapsing")
    q_weight: float = Field(4.0, gt=0)
    temperature: float = Field(0.0, ge=0, description="of sampling from that policy; 0 takes its best")
    root_noise: float = Field(0.0, ge=0, le=1, description="Dirichlet noise added to the root's prior")


class MMNAgent:
    def __init__(self, model: MMN, settings: SearchSettings, threads: int = 1, seed: int = 0) -> None:
        self.model, self.settings = model, settings
        self.search = TreeSearch(
            model, settings.simulations, exploration=settings.exploration, threads=threads
        )
        self._rng = np.random.default_rng(seed)

    @torch.inference_mode()
    def roots(self, view: View) -> Roots:
        conditioning = self.model.condition(torch.from_numpy(view.context))
        latent = self.model.encode(torch.from_numpy(view.state[:, None]), conditioning)
        noise = np.zeros((len(latent), self.model.shape.actions), np.float32)
        if self.settings.root_noise:
            noise += self.settings.root_noise * self._rng.dirichlet(
                [_DIRICHLET_ALPHA] * noise.shape[1], len(noise)
            )
        return Roots(
            latent.numpy()[:, 0],
            np.ascontiguousarray(conditioning.embedding.numpy()),
            np.ascontiguousarray(conditioning.head_bias.numpy()),
            noise,
        )

    def choose(self, view: View) -> Choice:
        settings, searched = self.settings, self.search(self.roots(view))
        # An action that was not tried is taken to be as good as the mean of all that is known.
        mean = (searched.value + (searched.visits * searched.q).sum(1)) / (1 + settings.simulations)
        q = np.where(searched.visits > 0, searched.q, mean[:, None])
        if settings.policy == "visits" and settings.simulations:
            scores = np.log(searched.visits + np.float32(1e-6))
        else:
            scores = settings.prior_weight * searched.logits + settings.q_weight * q
        policy = np.exp(scores - scores.max(1, keepdims=True))
        policy /= policy.sum(1, keepdims=True)
        if settings.temperature:
            scores = scores + settings.temperature * self._rng.gumbel(size=scores.shape)
        return Choice(scores.argmax(1), policy, (policy * q).sum(1))

    @torch.inference_mode()
    def imagined_paths(self, count: int) -> list[FloatArray]:
        """[K, 2] each: the last search's best lines, as decoded positions less the root's."""
        states = self.model.decoder(torch.from_numpy(self.search.trees[0].latent)).numpy()
        points = states[:, :2] - states[0, :2]
        return [points[line] for line in self.search.best_lines(count)]

    def refresh(self) -> None:
        self.search.load_weights()
