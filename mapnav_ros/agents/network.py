"""The layers that MMN and MAH have in common. They know nothing of the body."""

from typing import NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn

from mapnav_ros.agents.interface import Shape
from mapnav_ros.agents.passability import Passability
from mapnav_ros.core.settings import Settings


class NetworkSettings(Settings):
    """The model. Widths inside the search are multiples of its vector width."""

    features: int = Field(128, ge=1, le=2048, description="the two layers that read the context")
    embedding: int = Field(8, ge=4, le=64, multiple_of=4, description="numbers that mix the weight bases")
    latent: int = Field(32, ge=32, le=256, multiple_of=32)
    hidden: int = Field(64, ge=32, le=512, multiple_of=32, description="encoder, transition and head")
    hypermodel: bool = Field(True, description="false makes the context a plain input of the transition")
    context_in_encoder: bool = True
    discount: float = Field(0.85, gt=0, le=1, description="a step, of the values that the head gives")


class Conditioning(NamedTuple):
    """What the networks take from a context.

    Attributes:
        embedding: [B, embedding] from which the transition's weights are generated.
        encoder_bias, head_bias: [B, hidden].
    """

    embedding: Tensor
    encoder_bias: Tensor
    head_bias: Tensor


class Network(nn.Module):
    """Context reader, encoder e and a head with `outputs` numbers.

    Attributes:
        passability: the learned costs of value propagation, in an agent that reads its map that way.
    """

    def __init__(self, shape: Shape, settings: NetworkSettings, outputs: int, learns_costs: bool) -> None:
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
        self.head_in, self.head_out = nn.Linear(latent, hidden, bias=False), nn.Linear(hidden, outputs)
        self.passability = Passability(shape) if learns_costs else None

    def condition(self, context: Tensor) -> Conditioning:
        sizes = [self.settings.embedding, self.settings.hidden, self.settings.hidden]
        embedding, encoder_bias, head_bias = self.reader(context).split(sizes, -1)
        return Conditioning(torch.tanh(embedding), encoder_bias, head_bias)

    def encode(self, states: Tensor, conditioning: Conditioning) -> Tensor:
        """e: [B, K, state] observations to [B, K, latent]."""
        hidden = self.encoder_in(states)
        if self.settings.context_in_encoder:
            hidden = hidden + conditioning.encoder_bias[:, None]
        latents: Tensor = self.encoder_out(torch.relu(hidden))
        return latents

    def head(self, latents: Tensor, conditioning: Conditioning) -> Tensor:
        """[B, K, latent] to [B, K, outputs]."""
        out: Tensor = self.head_out(torch.relu(self.head_in(latents) + conditioning.head_bias[:, None]))
        return out
