"""The compiled simulators of the learning models.

Each runs `LANES` parameter vectors at once. An array whose last axis is the lanes is passed
around as floats, under a name that ends in an underscore, and viewed as vectors where it is used.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from motorlib._jit import inner, kernel
from motorlib._vectors import exp, lanes, spread

LANES = 4


class Form(NamedTuple):
    """A model as the kernels see it.

    A parameter vector holds the coefficients term by term, then W, then e0. For the paper's
    models each term has a value for each direction, and the terms are, where present: the offset,
    the lags, the powers, 1/σ², and the Z of an `m` model. For the others they are R, L and, if
    noisy, planning variance over execution variance: first for the fast state, then the slow.
    """

    states: int  # 0 for the paper's models
    noisy: bool
    offset: bool
    lags: int
    degree: int
    gaussian: bool
    own: bool  # learns from the direction's own error
    general: bool  # learns from the generalised error
    momentum: bool


class Schedule(NamedTuple):
    """A block as the kernels see it. The error shown is gain * error + offset * e0 + extra."""

    practised: np.ndarray  # (trials,) a direction's index, or -1 for none of them
    shift: np.ndarray  # (trials,) the perturbation's change since the first trial
    vision: np.ndarray  # (trials,) 1.0 or 0.0
    gain: np.ndarray  # (trials,)
    offset: np.ndarray  # (trials,)
    extra: np.ndarray  # (trials,) a clamp, or simulated movement noise
    observed: np.ndarray  # (trials,) NaN where no residual counts
    kicks: np.ndarray  # (trials, 2) simulated planning noise
    weight: np.ndarray  # (directions, directions) [p, d] is the index of W(d - p); -1 for W(0)


@inner
def simulate_directions(
    form: Form,
    plan: Schedule,
    theta_: np.ndarray,
    predicted_: np.ndarray,
    rows_: np.ndarray,
    state_: np.ndarray,
    rings: np.ndarray,
) -> None:
    """Simulate one of the paper's models, with its derivatives by the first `free` parameters.

    ``state[d, 0]`` is direction d's error and ``state[d, 1:]`` a ring of its past inputs; the
    last direction is scratch for the error seen. Each holds the derivatives and then the value.
    ``rings[d]`` holds the ring's next slot, and a bit for each past input that is not zero.
    """
    theta, predicted, rows, state = lanes(theta_), lanes(predicted_), lanes(rows_), lanes(state_)
    size, free, lags = len(plan.weight), state.shape[2] - 1, form.lags
    first_b = size * form.offset
    first_power = first_b + size * lags
    first_z = first_power + size * (form.degree - 1 + form.gaussian)
    first_w = first_z + size * (form.own and form.general)
    first_e0 = len(theta) - size
    zero, one = spread(0.0), spread(1.0)
    state_.fill(0.0)
    for d in range(size):
        rings[d, 0], rings[d, 1] = 1, 0
        state[d, 0, free] = theta[first_e0 + d]
        if first_e0 < free:
            state[d, 0, first_e0 + d] = one

    row = 0
    for n in range(len(predicted)):
        p, vision, shift = plan.practised[n], plan.vision[n], plan.shift[n]
        seen = zero
        if p >= 0:
            predicted[n] = error = state[p, 0, free] + shift
            if not np.isnan(plan.observed[n]):
                for k in range(free):
                    rows[row >> 3, k, row & 7] = state[p, 0, k]
                rows[row >> 3, free, row & 7] = plan.observed[n] - error
                row += 1
            gain, offset = plan.gain[n], plan.offset[n]
            seen = gain * error + offset * theta[first_e0 + p] + plan.extra[n]
            for k in range(free):
                state[size, 0, k] = gain * state[p, 0, k]
            if first_e0 < free:
                state[size, 0, first_e0 + p] += offset

        for d in range(size):
            moves = form.momentum or d == p
            shared = plan.weight[p, d] if form.general else -1
            w = one if shared < 0 else theta[first_w + shared]
            # The input x, whose derivative is by_own * d(error) + by_seen * d(seen).
            if form.own and d != p:
                x, by_own, by_seen = vision * (state[d, 0, free] + shift), vision, zero
            else:
                x, by_own, by_seen = w * seen, 0.0, w
            active, head = moves or not form.own, rings[d, 0]

            step = slope = z = bell = zero
            if active:
                slope = theta[first_b + d]
                if form.gaussian:
                    spent = theta[first_power + d] * x * x
                    bell = exp(-0.5 * spent)
                    step, slope = slope * x * bell, slope * bell * (1.0 - spent)
                else:
                    step, power = slope * x, x
                    for j in range(form.degree - 1):
                        coefficient = theta[first_power + j * size + d]
                        slope += (j + 2.0) * coefficient * power
                        power *= x
                        step += coefficient * power
            if form.own and form.general:
                z = theta[first_z + d]
            if vision:
                keep, follow = 1.0 + slope * by_own, slope * by_seen + z * w
                if active and lags > 1:
                    for k in range(free):
                        own, shown = state[d, 0, k], state[size, 0, k]
                        state[d, head, k] = by_own * own + by_seen * shown
                        state[d, 0, k] = keep * own + follow * shown
                else:
                    for k in range(free):
                        state[d, 0, k] = keep * state[d, 0, k] + follow * state[size, 0, k]

            if free:  # what each parameter adds directly
                if form.offset and moves:
                    state[d, 0, d] += 1.0
                if active and form.gaussian:
                    state[d, 0, first_b + d] += x * bell
                    state[d, 0, first_power + d] -= 0.5 * step * x * x
                elif active:
                    state[d, 0, first_b + d] += x
                    power = x
                    for j in range(form.degree - 1):
                        power *= x
                        state[d, 0, first_power + j * size + d] += power
                if form.own and form.general:
                    state[d, 0, first_z + d] += w * seen
                if shared >= 0:
                    state[d, 0, first_w + shared] += (z if form.own else slope) * seen
                    if lags > 1 and not form.own:
                        state[d, head, first_w + shared] += seen

            if active and lags > 1:
                state[d, head, free], slot, filled = x, head, rings[d, 1]
                rings[d, 0] = head + 1 if head < lags else 1
                rings[d, 1] = filled << 1 | (vision > 0)
                for j in range(1, lags):
                    slot = slot - 1 if slot > 1 else lags
                    if filled >> (j - 1) & 1:
                        coefficient, past = theta[first_b + j * size + d], state[d, slot, free]
                        step += coefficient * past
                        if free:
                            for k in range(free):
                                state[d, 0, k] += coefficient * state[d, slot, k]
                            state[d, 0, first_b + j * size + d] += past
            if form.offset and moves:
                step += theta[d]
            state[d, 0, free] += step + z * w * seen


@inner
def simulate_states(form: Form, plan: Schedule, theta_: np.ndarray, out_: np.ndarray) -> None:
    """Simulate a one- or two-rate model; if it is noisy, run its Kalman filter.

    ``out[0]`` gets the predicted errors and ``out[1]`` their variances, in execution variances.
    """
    theta, out = lanes(theta_), lanes(out_)
    first_e0, second, zero = len(theta) - len(plan.weight), 2 + form.noisy, spread(0.0)
    keep_f, rate_f, noise_f = theta[0], theta[1], theta[2] if form.noisy else zero
    keep_s = rate_s = noise_s = zero
    if form.states == 2:
        keep_s, rate_s = theta[second], theta[second + 1]
        noise_s = theta[second + 2] if form.noisy else zero
    fast = slow = var_f = var_s = cov = zero
    for n in range(out.shape[1]):
        e0 = theta[first_e0 + plan.practised[n]]
        out[0, n] = error = fast + slow + (e0 + plan.shift[n])
        if form.noisy:
            with_f, with_s = var_f + cov, var_s + cov  # each state's covariance with the error
            out[1, n] = variance = with_f + with_s + 1.0
            if np.isnan(plan.observed[n]):  # the learner saw an error that was not recorded
                push_f, push_s = rate_f * plan.gain[n], rate_s * plan.gain[n]
                with_f, with_s = keep_f * with_f, keep_s * with_s
                var_f = keep_f * keep_f * var_f + push_f * (push_f * variance - 2.0 * with_f)
                var_s = keep_s * keep_s * var_s + push_s * (push_s * variance - 2.0 * with_s)
                cov = keep_f * keep_s * cov + push_f * (push_s * variance - with_s)
                cov -= push_s * with_f
            else:
                trust_f, trust_s = with_f / variance, with_s / variance
                fast += trust_f * (plan.observed[n] - error)
                slow += trust_s * (plan.observed[n] - error)
                error = spread(plan.observed[n])
                var_f = keep_f * keep_f * (var_f - trust_f * with_f)
                var_s = keep_s * keep_s * (var_s - trust_s * with_s)
                cov = keep_f * keep_s * (cov - trust_f * with_s)
            var_f, var_s = var_f + noise_f, var_s + noise_s
        seen = plan.gain[n] * error + (plan.offset[n] * e0 + plan.extra[n])
        fast = keep_f * fast + plan.kicks[n, 0] - rate_f * seen
        slow = keep_s * slow + plan.kicks[n, 1] - rate_s * seen


@njit
def buffer(a: int, b: int, c: int) -> np.ndarray:
    """Allocate (a, b, c, LANES). Every buffer comes from here, which shortens compilation."""
    return np.zeros((a, b, c, LANES))


@kernel
def predict(form: Form, plan: Schedule, thetas: np.ndarray, into: np.ndarray) -> None:
    """Simulate each row of `thetas` for as many trials as `into` holds.

    `into` has shape (2, rows, trials): the errors, and a Kalman filter's relative variances.
    """
    count, size, trials = len(thetas), thetas.shape[1], into.shape[2]
    theta, out = buffer(1, 1, size)[0, 0], buffer(1, 2, trials)[0]
    rows, state = buffer((trials + 7) // 8, 1, 8), buffer(len(plan.weight) + 1, form.lags + 1, 1)
    rings = np.zeros((len(plan.weight), 2), np.intp)
    for first in range(0, count, LANES):
        used = min(LANES, count - first)
        for lane in range(used):
            for k in range(size):
                theta[k, lane] = thetas[first + lane, k]
        if form.states:
            simulate_states(form, plan, theta, out)
        else:
            simulate_directions(form, plan, theta, out[0], rows, state, rings)
        for lane in range(used):
            for n in range(trials):
                into[0, first + lane, n] = out[0, n, lane]
                into[1, first + lane, n] = out[1, n, lane]
