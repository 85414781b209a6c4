"""The compiled loop: network, Adam and motors in one function, eight numbers at a time.

A layer of eight single-precision numbers fills one vector register. The loop amplifies rounding, so
the order of every sum and fused product is spelt out, not left to the compiler.
"""

from typing import Any

import numpy as np
from numba import njit
from numba.extending import register_jitable

from motorlib._jit import kernel
from motorlib._vectors import fma, if_positive, lanes, sqrt, total

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8  # PyTorch's defaults for Adam
DIVERGED = 1e9  # a loss this large ends a run

# The network has shape (rows, 4, 8). A row holds eight weights, Adam's two moments for them, and
# their sum over the epoch.
WEIGHTS, MEAN, SQUARE, SUM = range(4)
# A block of eight hidden units has a row for each input, one of biases, and one for each unit's
# outgoing weights. The outputs' biases are the last row.
BIAS, OUTGOING, BLOCK = 8, 9, 17


@register_jitable
def tip(lengths: Any, angles: Any) -> tuple[Any, Any, Any]:
    """Return x, y and z of the tip. The joints run along the first axis of `angles`."""
    tilt, out, up = 0.0, 0.0, lengths[0]
    for joint in range(1, 4):
        tilt = tilt + angles[joint]
        out, up = out + lengths[joint] * np.sin(tilt), up + lengths[joint] * np.cos(tilt)
    return out * np.cos(angles[0]), out * np.sin(angles[0]), up


@register_jitable
def gap(point: Any, centre: Any, s: Any) -> float:
    """Return the distance from a tip at `point` to the cube at `centre`; 0 or less is a touch."""
    square = 0.0
    for axis in range(3):
        square += max(abs(point[axis] - centre[axis]) - s.target_size / 2, 0.0) ** 2
    return np.sqrt(square) - s.tip_radius


@njit(inline="always")
def _layer(net: Any, row: int, values: Any, at: int) -> Any:
    """Sum eight rows times `values[at]`, in two chains that the processor runs together."""
    even, odd = values[at, 0] * net[row, WEIGHTS], values[at, 1] * net[row + 1, WEIGHTS]
    for i in range(2, 8, 2):
        even = fma(values[at, i], net[row + i, WEIGHTS], even)
        odd = fma(values[at, i + 1], net[row + i + 1, WEIGHTS], odd)
    return even + odd


@njit(inline="always")
def _adam(net: Any, row: int, gradient: Any, rate: float, epsilon: float, keep: float) -> None:
    """Step one row. The moments are plain discounted sums; `rate` and `epsilon` allow for that."""
    gradient = gradient + 1e-18  # or a silent unit's moments decay into slow denormal numbers
    net[row, MEAN] = mean = fma(BETA1, net[row, MEAN], gradient)
    net[row, SQUARE] = square = fma(gradient, gradient, BETA2 * net[row, SQUARE])
    net[row, WEIGHTS] = weights = fma(-rate, mean / (sqrt(square) + epsilon), net[row, WEIGHTS])
    net[row, SUM] = fma(keep, weights, net[row, SUM])


@kernel
def train(
    memory: Any, s: Any, body: Any, alive: Any, centres: Any, postures: Any, log: Any, rng: Any
) -> None:
    """Run one epoch for each of `centres`, which are NaN for IBV. See `CompiledEngine`.

    An array whose name ends in an underscore holds floats, and its twin views them as vectors.
    """
    stored, index, counts, angles, state_ = memory
    lengths, lower, upper, channels_ = body
    blocks, last = len(stored) // BLOCK, len(stored) - 1
    net_ = stored.copy()  # numba's own arrays are aligned for vectors
    gain_ = np.zeros((blocks, 8), np.float32)
    shift_, hidden_, slope_, back_ = gain_.copy(), gain_.copy(), gain_.copy(), gain_.copy()
    active_, output_, teacher_ = gain_.copy(), state_.copy(), np.zeros((1, 8), np.float32)
    net, state, channels, gain = lanes(net_), lanes(state_), lanes(channels_), lanes(gain_)
    shift, hidden, slope, back = lanes(shift_), lanes(hidden_), lanes(slope_), lanes(back_)
    active, output, teacher = lanes(active_), lanes(output_), lanes(teacher_)
    levers = np.cumsum(lengths[::-1])[::-1]  # the tip moves no further than this for each radian
    for unit in range(len(alive)):
        gain_.flat[unit] = alive[unit]
    count1, count2 = counts[0], counts[1]
    line = 0

    for epoch in range(len(centres)):
        centre = (centres[epoch, 0], centres[epoch, 1], centres[epoch, 2])
        ibv = np.isnan(centre[0])
        for joint in range(4):
            teacher_[0, joint] = postures[epoch, joint]
        if s.start_upright:
            angles[:], state_[:] = 0, 0
        net_[:, (SUM if s.keep_moments else MEAN) :] = 0
        if not s.keep_moments:
            count1 = count2 = 0.0
        active_[:] = 0
        steps, losses, loss, clearance = 0, 0.0, 0.0, 0.0

        while steps < log.limit:
            if s.dropout:
                for unit in range(len(alive)):
                    gain_.flat[unit] = alive[unit] * (rng.random() >= s.dropout) / (1 - s.dropout)
            if s.noise_sd:
                for unit in range(len(alive)):
                    shift_.flat[unit] = s.noise_sd * rng.standard_normal()
            wanted = state[0] if ibv else teacher[0]

            for remaining in range(1 if ibv else s.updates, 0, -1):
                y = net[last, WEIGHTS]
                for b in range(blocks):
                    z = _layer(net, b * BLOCK, state_, 0) + net[b * BLOCK + BIAS, WEIGHTS]
                    hidden[b] = (if_positive(z, z) + shift[b]) * gain[b]
                    slope[b] = if_positive(z, gain[b])
                    active[b] = active[b] + slope[b]
                    y = y + _layer(net, b * BLOCK + OUTGOING, hidden_, b)
                output[0] = y
                error = (y - wanted) * channels[0]
                loss = total(error * error) / 8

                # The gradient of the loss is error / 4: Adam feels that factor only in epsilon.
                count1, count2 = BETA1 * count1 + 1, BETA2 * count2 + 1
                root = np.sqrt(count2)
                rate, epsilon = s.learning_rate / count1 * root, 4 * EPSILON * root
                keep = 1.0 if remaining == 1 else 0.0
                _adam(net, last, error, rate, epsilon, keep)
                for b in range(blocks):
                    for i in range(8):
                        row = b * BLOCK + OUTGOING + i
                        back_[b, i] = total(net[row, WEIGHTS] * error)
                        _adam(net, row, hidden_[b, i] * error, rate, epsilon, keep)
                    delta = back[b] * slope[b]
                    _adam(net, b * BLOCK + BIAS, delta, rate, epsilon, keep)
                    for i in range(8):
                        _adam(net, b * BLOCK + i, state_[0, i] * delta, rate, epsilon, keep)

            steps, losses = steps + 1, losses + loss
            if not loss < DIVERGED:
                losses = np.inf
                break
            furthest, per_second = s.max_speed * s.dt, 1 / s.dt
            for joint in range(4):
                move = s.position_gain * (output_[0, joint] - angles[joint])
                move += s.velocity_gain * s.dt * output_[0, 4 + joint]
                angle = angles[joint] + min(max(move, -furthest), furthest)
                angle = min(max(angle, lower[joint]), upper[joint])
                move, angles[joint] = angle - angles[joint], angle
                state_[0, joint], state_[0, 4 + joint] = angle, move * per_second
                clearance -= levers[joint] * abs(move)

            if log.record[epoch]:
                log.trace[line, 0] = loss
                for i in range(8):
                    log.trace[line, 1 + i] = state_[0, i]
                for i in range(log.trace.shape[1] - 9):
                    log.trace[line, 9 + i] = net_[index[i, 0], WEIGHTS, index[i, 1]]
                line += 1
            # Sines are dear, so look for a touch only once the tip may have closed the last gap.
            if not ibv and clearance <= 0:
                clearance = gap(tip(lengths, angles), centre, s)
                if clearance <= 0:
                    log.reached[epoch] = True
                    break

        log.steps[epoch], log.loss[epoch] = steps, losses / steps
        for i in range(len(index)):
            log.weights[epoch, i] = net_[index[i, 0], SUM, index[i, 1]] / np.float32(steps)
        for unit in range(len(alive)):
            log.active[epoch, unit] = active_.flat[unit] > 0
        if losses == np.inf:
            break

    for i in range(stored.size):
        stored.flat[i] = net_.flat[i]
    counts[0], counts[1] = count1, count2
