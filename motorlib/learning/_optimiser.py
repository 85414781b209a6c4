"""The compiled optimiser: bounded Levenberg–Marquardt, with a start in each vector lane."""

import numpy as np
from numba.extending import register_jitable

from motorlib._jit import inner, kernel
from motorlib._vectors import exp, lanes, log, spread, sqrt
from motorlib.learning._dynamics import (
    LANES,
    Form,
    Schedule,
    buffer,
    simulate_directions,
    simulate_states,
)

MAX_STEPS = 200  # of one start
# A start has converged when a step gains less than this share of the cost. It is dropped when it
# is behind the best by more than this many times what its last four steps gained. The state models
# are cheap, and get the second, stricter, value of each.
TOLERANCE, PATIENCE = (1e-5, 1e-10), (6.0, 300.0)


@register_jitable
def apply_shares(form: Form, theta: np.ndarray) -> None:
    """Turn the shares that the optimiser sees into R_slow and L_slow, in place along axis 0.

    R_slow is searched as a share of the way from R_fast to 1, and L_slow as a share of L_fast,
    which turns their ordering into bounds.
    """
    if form.states == 2:
        second = 2 + form.noisy
        theta[second] += theta[0] * (1.0 - theta[second])
        theta[second + 1] *= theta[1]


@inner
def _state_residuals(plan: Schedule, noisy: bool, out_: np.ndarray, into_: np.ndarray) -> None:
    """Turn what `simulate_states` gives into residuals whose least squares is maximum likelihood.

    With the execution variance profiled out, these are the innovations, each divided by its
    standard deviation and multiplied by the geometric mean of those deviations.
    """
    out, into = lanes(out_), lanes(into_)
    row, logs, product = 0, spread(0.0), spread(1.0)
    for n in range(out.shape[1]):
        if not np.isnan(plan.observed[n]):
            into[row] = plan.observed[n] - out[0, n]
            if noisy:
                into[row] = into[row] / sqrt(out[1, n])
                product *= out[1, n]
                if row & 15 == 15:  # a logarithm is slow, and a longer product could overflow
                    logs, product = logs + log(product), spread(1.0)
            row += 1
    if noisy:
        scale = exp((logs + log(product)) / (2.0 * row))
        for n in range(row):
            into[n] *= scale


@inner
def _state_rows(
    form: Form,
    plan: Schedule,
    theta: np.ndarray,
    rows_: np.ndarray,
    moved: np.ndarray,
    out: np.ndarray,
    residuals_: np.ndarray,
) -> None:
    """Fill `rows` for a one- or two-rate model, by forward differences."""
    rows, residuals = lanes(rows_), lanes(residuals_)
    free, nudge = rows.shape[1] - 1, 1e-8
    for k in range(free, -1, -1):
        for lane in range(LANES):
            for j in range(len(theta)):
                moved[j, lane] = theta[j, lane] + nudge * (j == k and k < free)
            apply_shares(form, moved[:, lane])
        simulate_states(form, plan, moved, out)
        _state_residuals(plan, form.noisy, out, residuals_)
        for row in range(len(residuals)):
            value = residuals[row]
            if k < free:
                value = (rows[row >> 3, free, row & 7] - value) * (1.0 / nudge)
            rows[row >> 3, k, row & 7] = value


@inner
def _cross_products(rows_: np.ndarray, products_: np.ndarray) -> None:
    """Compute the lower triangle of [J r]ᵀ[J r] from its rows, which are stored in eights."""
    rows, products = lanes(rows_), lanes(products_)
    products_.fill(0.0)
    for c in range(len(rows)):
        for i in range(len(products)):
            a0, a1, a2, a3 = rows[c, i, 0], rows[c, i, 1], rows[c, i, 2], rows[c, i, 3]
            a4, a5, a6, a7 = rows[c, i, 4], rows[c, i, 5], rows[c, i, 6], rows[c, i, 7]
            for j in range(i + 1):
                total = products[i, j] + a0 * rows[c, j, 0] + a1 * rows[c, j, 1]
                total = total + a2 * rows[c, j, 2] + a3 * rows[c, j, 3] + a4 * rows[c, j, 4]
                products[i, j] = (
                    total + a5 * rows[c, j, 5] + a6 * rows[c, j, 6] + a7 * rows[c, j, 7]
                )


@inner
def _solve(products_: np.ndarray, ridge_: np.ndarray, factor_: np.ndarray) -> None:
    """Solve (JᵀJ + diag(ridge)) step = Jᵀr by Cholesky, into the last row of `factor`."""
    products, ridge, factor = lanes(products_), lanes(ridge_), lanes(factor_)
    free = len(ridge)
    for j in range(free):
        total = products[j, j] + ridge[j]
        for k in range(j):
            total -= factor[j, k] * factor[j, k]
        factor[j, j] = inverse = 1.0 / sqrt(total)
        for i in range(j + 1, free + 1):
            total = products[i, j]
            for k in range(j):
                total -= factor[i, k] * factor[j, k]
            factor[i, j] = total * inverse
    for j in range(free - 1, -1, -1):
        factor[free, j] = total = factor[free, j] * factor[j, j]
        for k in range(j):
            factor[free, k] -= factor[j, k] * total


@kernel
def minimise(
    form: Form,
    plan: Schedule,
    starts: np.ndarray,
    n_own: int,
    lower: np.ndarray,
    upper: np.ndarray,
    scale: np.ndarray,
    best: np.ndarray,
    curvature: np.ndarray,
) -> tuple[float, bool]:
    """Run bounded Levenberg–Marquardt from each row of `starts`, and keep the best result.

    Only the first ``len(lower)`` parameters move; `scale` is their typical size. A lane takes the
    next start as soon as its last one ends. The first `n_own` starts run as they would without
    the rest, so further starts can only help.

    Returns the least sum of squares and whether its start converged. The parameters go into
    `best`, and the lower triangle of JᵀJ there into `curvature`.
    """
    free, size, trials = len(lower), len(best), len(plan.observed)
    tolerance, patience = TOLERANCE[min(form.states, 1)], PATIENCE[min(form.states, 1)]
    count = 0
    for value in plan.observed:
        count += not np.isnan(value)
    rows = buffer((count + 7) // 8, free + 1, 8)
    state = buffer(len(plan.weight) + 1, form.lags + 1, free + 1)
    squares, vectors = buffer(3, free + 1, free + 1), buffer(1, 3, size)[0]
    kept, tried, factor = squares[0], squares[1], squares[2]
    theta, trial, moved = vectors[0], vectors[1], vectors[2]
    out, residuals = buffer(1, 2, trials)[0], buffer(1, 1, count)[0, 0]
    ridge, notes = buffer(1, 1, free)[0, 0], buffer(1, 1, 7)[0, 0]
    damping, growth, hoped, recent = notes[0], notes[1], notes[2], notes[3:]
    running, steps = np.zeros(LANES, np.intp), np.zeros(LANES, np.intp)  # start + 1; 0 is idle
    rings = np.zeros((len(plan.weight), 2), np.intp)
    launched, least, least_own, converged = 0, np.inf, np.inf, False

    while True:
        busy = False
        for lane in range(LANES):
            if not running[lane] and launched < len(starts):
                for k in range(size):
                    trial[k, lane] = starts[launched, k]
                launched += 1
                running[lane], steps[lane], kept[free, free, lane] = launched, 0, np.inf
                damping[lane], growth[lane], hoped[lane] = 1.0, 2.0, np.inf
            busy |= running[lane] > 0
        if not busy:
            return least, converged

        if form.states:
            _state_rows(form, plan, trial, rows, moved, out, residuals)
        else:
            simulate_directions(form, plan, trial, out[0], rows, state, rings)
        _cross_products(rows, tried)

        for lane in range(LANES):
            if not running[lane]:
                continue
            cost, gained = kept[free, free, lane], kept[free, free, lane] - tried[free, free, lane]
            if gained > 0:
                for k in range(size):
                    theta[k, lane] = trial[k, lane]
                for i in range(free + 1):
                    for j in range(i + 1):
                        kept[i, j, lane] = tried[i, j, lane]
                cost = kept[free, free, lane]
                if steps[lane]:  # Nielsen's rule
                    surprise = 2 * min(gained / hoped[lane], 1.0) - 1
                    damping[lane] *= max(0.2, 1 - surprise * surprise * surprise)
                growth[lane] = 3.0
            else:
                damping[lane] *= growth[lane]
                growth[lane] *= 2
            done = cost == 0 or (hoped[lane] < tolerance * cost and not gained > tolerance * cost)
            own = running[lane] <= n_own
            if own:
                least_own = min(least_own, cost)
            behind = cost - (least_own if own else min(least, least_own))
            pace = recent[steps[lane] & 3, lane] - cost
            hopeless = steps[lane] >= 8 and behind > patience * pace > 0
            recent[steps[lane] & 3, lane] = cost
            steps[lane] += 1
            stuck = cost == np.inf or damping[lane] > 1e20
            if done or hopeless or stuck or steps[lane] >= MAX_STEPS:
                if cost < least:
                    least, converged = cost, done
                    for k in range(size):
                        best[k] = theta[k, lane]
                    for i in range(free):
                        for j in range(i + 1):
                            curvature[i, j] = kept[i, j, lane]
                running[lane] = 0
            for k in range(free):
                downhill = kept[free, k, lane]
                held = theta[k, lane] >= upper[k] if downhill > 0 else theta[k, lane] <= lower[k]
                ridge[k, lane] = 1e200 if held else damping[lane] * cost / (scale[k] * scale[k])

        _solve(kept, ridge, factor)
        for lane in range(LANES):
            hoped[lane] = 0.0
            for k in range(free):
                step = factor[free, k, lane]
                hoped[lane] += step * (kept[free, k, lane] + ridge[k, lane] * step)
                trial[k, lane] = min(max(theta[k, lane] + step, lower[k]), upper[k])
