"""Lidar ranges with their noise measured and averaged down, so that no one has to state it."""

import numpy as np

from mapnav_ros.core.arrays import FloatArray
from mapnav_ros.core.jit import kernel
from mapnav_ros.core.scan import Scan

_SIGMAS = 4.0
_LEAST_ERROR = 0.004
_MOST_NOISE = 0.05
# With fewer, the edges of one object would pass for noise.
_LEAST_SAMPLES = 16
# The median size of a second difference of unit Gaussian noise.
_MEDIAN_BEND = 0.6745 * 6**0.5
# Beams are averaged over this many metres of surface on each side.
_PATCH = 0.05


def denoise(scan: Scan) -> tuple[FloatArray, FloatArray]:
    """[beams] ranges and bounds on their error. NaN is no reading, and infinity no return."""
    # A copy, since a view or a read-only array would have the kernel compiled again.
    raw = np.array(scan.ranges, np.float64)
    return _denoise(raw, abs(float(scan.angle_increment)), float(scan.range_min), float(scan.range_max))


@kernel
def _noise(ranges: FloatArray) -> float:
    """The standard deviation, from second differences over the nearer half, where surfaces are smooth."""
    bends = np.abs(ranges[:-2] - 2 * ranges[1:-1] + ranges[2:])
    valid = np.isfinite(bends)
    if valid.sum() < _LEAST_SAMPLES:
        return 0.0
    middles = ranges[1:-1][valid]
    typical = float(np.median(bends[valid][middles <= np.median(middles)]))
    return min(typical / _MEDIAN_BEND, _MOST_NOISE)


@kernel
def _denoise(
    raw: FloatArray, increment: float, range_min: float, range_max: float
) -> tuple[FloatArray, FloatArray]:
    ranges = np.empty(len(raw))
    for beam, value in enumerate(raw):
        ranges[beam] = np.nan if value < range_min or value <= 0 else np.inf if value > range_max else value
    noise = _noise(ranges)
    smooth, errors = ranges.copy(), np.full(len(ranges), _LEAST_ERROR)
    for beam, middle in enumerate(ranges):
        if not middle < np.inf:
            continue
        total, count = middle, 1
        # Pairs on either side cancel a slope. An edge or a thin object ends the patch.
        for side in range(1, int(min(_PATCH / (middle * increment), beam, len(ranges) - 1 - beam, 8)) + 1):
            left, right = ranges[beam - side], ranges[beam + side]
            if not (abs(left - middle) <= 4 * noise and abs(right - middle) <= 4 * noise):
                break
            total += left + right
            count += 2
        smooth[beam] = total / count
        errors[beam] += _SIGMAS * noise / count**0.5
    return smooth, errors
