"""MMN's transition and prediction in JAX, searched by mctx."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import mctx
from jax import Array

from mapnav_ros.agents.mmn import MMN
from mapnav_ros.agents.search import Roots

Weights = dict[str, Array]
# [B, latent] and [B] actions to the next [B, latent].
Transition = Callable[[Array, Array], Array]


def weights_of(model: MMN) -> Weights:
    return {name: jnp.asarray(tensor.numpy()) for name, tensor in model.state_dict().items()}


def to_device(roots: Roots) -> Roots:
    return Roots(*jax.device_put(tuple(roots)))


def generated(weights: Weights, embedding: Array) -> Transition:
    """Build each tree's weights once, as `MMN.generate` does."""
    mix = _mix(embedding)
    weights_in, action_bias, weights_out = (
        jnp.tensordot(mix, weights[name], 1) for name in ("bases_in", "bases_action", "bases_out")
    )

    def transition(latent: Array, action: Array) -> Array:
        bias = action_bias[jnp.arange(len(action)), action]
        hidden = jax.nn.relu(jnp.einsum("bl,blh->bh", latent, weights_in) + bias)
        return latent + jnp.einsum("bh,bhl->bl", hidden, weights_out)

    return transition


def factored(weights: Weights, embedding: Array) -> Transition:
    """Multiply by the shared bases at every step, as `MMN.transition` does."""
    mix = _mix(embedding)
    action_bias = jnp.tensordot(mix, weights["bases_action"], 1)

    def through(bases: Array, inputs: Array) -> Array:
        return jnp.tensordot(mix[:, :, None] * inputs[:, None], bases, 2)

    def transition(latent: Array, action: Array) -> Array:
        bias = action_bias[jnp.arange(len(action)), action]
        return latent + through(
            weights["bases_out"], jax.nn.relu(through(weights["bases_in"], latent) + bias)
        )

    return transition


def predict(weights: Weights, latent: Array, head_bias: Array) -> tuple[Array, Array, Array, Array]:
    """[B, actions] logits, and [B] value, progress and arrival logit."""
    hidden = jax.nn.relu(latent @ weights["head_in.weight"].T + head_bias)
    out = hidden @ weights["head_out.weight"].T + weights["head_out.bias"]
    return out[:, :-3], out[:, -3], out[:, -2], out[:, -1]


POLICIES = {"Gumbel": mctx.gumbel_muzero_policy, "MuZero": mctx.muzero_policy}
ORDERS = {"generated": generated, "factored": factored}


def searcher(model: MMN, simulations: int, policy: str, order: str) -> Callable[[Roots], Any]:
    """A jitted search that returns [B, actions] visits and Q at the roots, and waits for them."""
    weights, key = weights_of(model), jax.random.key(0)

    @jax.jit
    def search(key: Array, roots: Any) -> tuple[Array, Array]:
        transition = ORDERS[order](weights, roots.embedding)

        def expand(_weights: None, _key: Array, action: Array, parent: Any) -> tuple[Any, Any]:
            latent = transition(parent[0], action)
            logits, value, progress, arrival = predict(weights, latent, roots.head_bias)
            step = mctx.RecurrentFnOutput(
                reward=progress - parent[1] - 1,
                discount=(arrival <= 0).astype(value.dtype) * model.settings.discount,
                prior_logits=logits,
                value=value,
            )
            return step, (latent, progress)

        logits, value, progress, _ = predict(weights, roots.latent, roots.head_bias)
        root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=(roots.latent, progress))
        summary = POLICIES[policy](None, key, root, expand, simulations).search_tree.summary()
        return summary.visit_counts, summary.qvalues

    return lambda roots: [part.block_until_ready() for part in search(key, roots)]


def _mix(embedding: Array) -> Array:
    return jnp.pad(embedding, ((0, 0), (1, 0)), constant_values=1.0)
