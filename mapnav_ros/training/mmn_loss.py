"""MMN's joint objective (section 3.4): value gradients through the unrolled model, and alignment."""

import torch
from torch import Tensor
from torch.nn import functional

from mapnav_ros.agents.mmn import MMN
from mapnav_ros.core.arrays import FloatArray
from mapnav_ros.training.config import Config
from mapnav_ros.training.replay import Steps


def mmn_losses(model: MMN, windows: Steps, states: FloatArray, config: Config) -> dict[str, Tensor]:
    """The weighted terms of the loss.

    Args:
        windows: [B, K + 1], from the replay.
        states: [B, K + 1, state] their observations.
    """
    context, baseline, _, action, policy, target, left, arrived = map(torch.from_numpy, windows)
    observed = torch.from_numpy(states)
    real = (torch.arange(left.shape[1]) <= left[:, :1]).float()
    under_way = real * ~arrived

    conditioning = model.condition(context)
    encoded = model.encode(observed, conditioning)
    unrolled = [encoded[:, 0]]
    for step in range(left.shape[1] - 1):
        unrolled.append(model.transition(unrolled[-1], action[:, step], conditioning.embedding))
    latents = torch.stack(unrolled, 1)
    prediction = model.predict(latents, conditioning)

    policy_loss = -(policy * prediction.logits.log_softmax(-1)).sum(-1)
    value_loss = functional.smooth_l1_loss(prediction.value, target - baseline[:, :1], reduction="none", beta=0.5)
    arrival_loss = functional.binary_cross_entropy_with_logits(prediction.arrival, arrived.float(), reduction="none")
    # The paper's d(s', s'-hat). Both sides learn: a frozen target that shares the encoder runs away.
    # Decoding the observation keeps the latents from collapsing instead.
    alignment_loss = (latents - encoded).square().mean(-1)
    decoding_loss = (model.decoder(latents) - observed).square().sum(-1)
    return {
        "policy": (policy_loss * under_way).mean(),
        "value": config.value_weight * (value_loss * under_way).mean(),
        "arrival": (arrival_loss * real).mean(),
        "alignment": config.alignment_weight * (alignment_loss * real).mean(),
        "decoding": config.decoding_weight * (decoding_loss * real).mean(),
    }
