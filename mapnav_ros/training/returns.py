"""Value targets."""

import numpy as np

from mapnav_ros.core.arrays import BoolArray, FloatArray, IntArray
from mapnav_ros.core.jit import kernel


@kernel
def n_step_returns(
    value: FloatArray, baseline: FloatArray, left: IntArray, explored: BoolArray, n: int, discount: float
) -> FloatArray:
    """The paper's G_t for every row of some episodes. A reward is -1 plus the baseline's rise.

    Args:
        value: [T] the search's, and 0 in the goal. Running out of time is no arrival, so it bootstraps.
        left: [T] rows until the episode's last.
        explored: [T] whether the action was random. A return stops short of such an action.
    """
    returns = np.empty(len(value), np.float32)
    for start in range(len(value)):
        end, total, weight = start, 0.0, 1.0
        while end - start < n and left[end] and not explored[end]:
            total += weight * (baseline[end + 1] - baseline[end] - 1)
            weight *= discount
            end += 1
        returns[start] = total + weight * value[end]
    return returns
