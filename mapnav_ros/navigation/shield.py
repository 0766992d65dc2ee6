"""The shield: a command passes only if the robot can still brake clear after it.

Each command that passes leaves a full stop as a safe next one, so there is always a safe command.
"""

from mapnav_ros.bodies.drive import Limits, State, move, pieces, time_in_force
from mapnav_ros.core.arrays import FloatArray, IntArray
from mapnav_ros.core.jit import kernel
from mapnav_ros.maps.clearance import exact_clearance, interpolate

# cells, clearance, resolution
Surroundings = tuple[IntArray, FloatArray, float]

# Kept even with no padding: it covers the gaps between the positions that are checked.
LEAST_PADDING = 0.005


@kernel
def kept_clear(limits: Limits) -> float:
    """The radius that the shield keeps free."""
    return float(limits.radius + max(limits.padding, LEAST_PADDING))


@kernel
def planning_radius(limits: Limits) -> float:
    """The radius that routes keep free. A gap that the shield would just pass cannot be steered into."""
    return kept_clear(limits) + 0.012


@kernel
def room(around: Surroundings, x: float, y: float, needed: float) -> float:
    """The exact clearance at a point, up to `needed`."""
    cells, clearance, resolution = around
    if interpolate(clearance, resolution, x, y) - 0.71 * resolution >= needed:
        return needed
    return exact_clearance(cells, resolution, x, y, needed)


@kernel
def _follow(
    state: State, speed: float, turn_rate: float, duration: float, limits: Limits, around: Surroundings,
    needed: float,
) -> tuple[State, bool]:  # fmt: skip
    """The state after following a command, and whether the way there is clear."""
    count = pieces(duration, limits)
    for _ in range(count):
        state = move(state, speed, turn_rate, limits, duration / count)
        if room(around, state[0], state[1], needed) < needed - 1e-9:
            return state, False
    return state, True


@kernel
def _can_stop(
    state: State, speed: float, turn_rate: float, sent: FloatArray, period: float, limits: Limits,
    around: Surroundings, needed: float,
) -> bool:  # fmt: skip
    """Whether a command, and a stop one period later, keep clear with no delay and with the longest."""
    for delay in (limits.max_command_delay, 0.0):
        ahead, clear = state, True
        for index in range(len(sent)):
            duration = time_in_force(sent, index, delay, delay)
            if clear:
                ahead, clear = _follow(ahead, sent[index, 1], sent[index, 2], duration, limits, around, needed)
        if clear:
            ahead, clear = _follow(ahead, speed, turn_rate, period, limits, around, needed)
        if clear:
            # A round body sweeps nothing new by turning once it has stopped.
            ahead, clear = _follow(ahead, 0.0, 0.0, abs(ahead[3]) / limits.max_accel, limits, around, needed)
        if not clear:
            return False
    return True


@kernel
def shield(
    state: State, speed: float, turn_rate: float, sent: FloatArray, period: float, limits: Limits,
    around: Surroundings,
) -> tuple[float, float, bool]:  # fmt: skip
    """The safe command nearest to the wanted one, and whether safety changed it.

    Commands also keep to the acceleration limits, except for the full stop.

    Args:
        sent: [N, 3] age, speed and turn rate of the latest commands, oldest first.
        period: the longest time until the next command.
    """
    elapsed, last_speed, last_turn_rate = min(sent[-1, 0], period), sent[-1, 1], sent[-1, 2]
    lowest = min(state[3], last_speed) - limits.max_accel * elapsed
    highest = max(state[3], last_speed) + limits.max_accel * elapsed
    speed = min(max(min(max(speed, lowest), highest), -limits.max_reverse_speed), limits.max_speed)
    turn_rate = max(turn_rate, min(state[4], last_turn_rate) - limits.max_turn_accel * elapsed)
    turn_rate = min(turn_rate, max(state[4], last_turn_rate) + limits.max_turn_accel * elapsed)
    turn_rate = min(max(turn_rate, -limits.max_turn_rate), limits.max_turn_rate)

    # A robot that is already inside its padding may do anything that loses no more of it.
    needed = room(around, state[0], state[1], kept_clear(limits))
    if needed <= 0:
        return 0.0, 0.0, True
    if _can_stop(state, speed, turn_rate, sent, period, limits, around, needed):
        return speed, turn_rate, False
    safe = min(max(0.0, lowest), highest)
    if not _can_stop(state, safe, turn_rate, sent, period, limits, around, needed):
        return 0.0, 0.0, True
    for _ in range(3):
        middle = (safe + speed) / 2
        if _can_stop(state, middle, turn_rate, sent, period, limits, around, needed):
            safe = middle
        else:
            speed = middle
    return safe, turn_rate, True
