"""Value targets."""

import numpy as np

from mapnav_ros.core.arrays import BoolArray, FloatArray, IntArray
from mapnav_ros.core.jit import kernel


@kernel
def n_step_returns(
    value: FloatArray, baseline: FloatArray, left: IntArray, arrived: BoolArray, explored: BoolArray,
    n: int, decay: float,
) -> FloatArray:  # fmt: skip
    """The paper's G_t for every row of some episodes, with a reward of -1 a step and no discount.

    Args:
        value: [T] the search's.
        left: [T] rows until the episode's last. Running out of time is no arrival, so it bootstraps.
        explored: [T] whether the action was random. A return stops short of such an action.
        decay: shrinks the bootstrap towards the baseline at each step, so that a loss of time too far
            ahead for the context to show adds little noise.
    """
    returns = np.empty(len(value), np.float32)
    for start in range(len(value)):
        end = start
        while end - start < n and left[end] and not explored[end]:
            end += 1
        residual = decay ** max(end - start, 1) * (value[end] - baseline[end])
        ahead = 0.0 if arrived[end] else baseline[end] + residual
        returns[start] = start - end + ahead
    return returns
