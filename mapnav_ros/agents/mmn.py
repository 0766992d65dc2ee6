"""The networks of the Map-conditioned Multi-task Navigator. They know nothing of the body."""

from typing import NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from mapnav_ros.agents.interface import Shape
from mapnav_ros.core.settings import Settings


class NetworkSettings(Settings):
    """Layer widths. Those inside the search are multiples of its vector width."""

    features: int = Field(128, ge=1, le=2048, description="the two layers that read the context")
    embedding: int = Field(8, ge=4, le=64, multiple_of=4, description="numbers that mix the weight bases")
    latent: int = Field(32, ge=32, le=256, multiple_of=32)
    hidden: int = Field(64, ge=32, le=512, multiple_of=32, description="encoder, transition and head")


class Conditioning(NamedTuple):
    """What the networks take from a context.

    Attributes:
        embedding: [B, embedding] from which the transition's weights are generated.
        encoder_bias, head_bias: [B, hidden].
    """

    embedding: Tensor
    encoder_bias: Tensor
    head_bias: Tensor


class Prediction(NamedTuple):
    """[..., actions] policy logits, [...] value less the root's baseline, and [...] arrival logit."""

    logits: Tensor
    value: Tensor
    arrival: Tensor


class MMN(nn.Module):
    """Encoder e, hypermodel h, transition f and prediction g.

    The transition is s' = s + relu(s W1 + A[a]) W2. The hypermodel generates phi = (W1, A, W2) as a
    constant plus a linear map of the embedding, as in the paper's appendix A.4.
    """

    def __init__(self, shape: Shape, settings: NetworkSettings) -> None:
        super().__init__()
        self.shape, self.settings = shape, settings
        features, latent, hidden = settings.features, settings.latent, settings.hidden
        self.reader = nn.Sequential(
            nn.Linear(shape.context, features),
            nn.ReLU(),
            nn.Linear(features, features),
            nn.ReLU(),
            nn.Linear(features, settings.embedding + 2 * hidden),
        )
        self.encoder_in, self.encoder_out = nn.Linear(shape.state, hidden), nn.Linear(hidden, latent)
        bases = 1 + settings.embedding
        self.bases_in = nn.Parameter(torch.randn(bases, latent, hidden) * (bases * latent) ** -0.5)
        self.bases_action = nn.Parameter(torch.randn(bases, shape.actions, hidden) * 0.3)
        self.bases_out = nn.Parameter(torch.randn(bases, hidden, latent) * 0.3 * (bases * hidden) ** -0.5)
        self.head_in, self.head_out = nn.Linear(latent, hidden, bias=False), nn.Linear(hidden, shape.actions + 2)
        self.decoder = nn.Linear(latent, shape.state)

    def condition(self, context: Tensor) -> Conditioning:
        hidden = self.settings.hidden
        embedding, encoder_bias, head_bias = self.reader(context).split([self.settings.embedding, hidden, hidden], -1)
        return Conditioning(torch.tanh(embedding), encoder_bias, head_bias)

    def encode(self, states: Tensor, conditioning: Conditioning) -> Tensor:
        """e: [B, K, state] observations to [B, K, latent]."""
        hidden = torch.relu(self.encoder_in(states) + conditioning.encoder_bias[:, None])
        latents: Tensor = self.encoder_out(hidden)
        return latents

    def generate(self, embedding: Tensor) -> tuple[Tensor, ...]:
        """h: the transition's weights for each context, [B, latent, hidden], [B, actions, hidden]
        and [B, hidden, latent]."""
        mix = functional.pad(embedding, (1, 0), value=1.0)
        return tuple(torch.tensordot(mix, bases, 1) for bases in (self.bases_in, self.bases_action, self.bases_out))

    def transition(self, latent: Tensor, action: Tensor, embedding: Tensor) -> Tensor:
        """f with the weights of `generate`, multiplied in the order that never builds them."""
        mix = functional.pad(embedding, (1, 0), value=1.0)[:, :, None]
        inputs = torch.cat([latent, functional.one_hot(action, self.shape.actions)], -1)
        bases = torch.cat([self.bases_in, self.bases_action], 1)
        hidden = torch.relu((mix * inputs[:, None]).flatten(1) @ bases.flatten(0, 1))
        return latent + (mix * hidden[:, None]).flatten(1) @ self.bases_out.flatten(0, 1)

    def predict(self, latents: Tensor, conditioning: Conditioning) -> Prediction:
        """g, on [B, K, latent]."""
        out = self.head_out(torch.relu(self.head_in(latents) + conditioning.head_bias[:, None]))
        return Prediction(out[..., :-2], out[..., -2], out[..., -1])
