"""TNC analysis: what a better aim, less scatter or a better pairing of variables would gain."""

from collections.abc import Callable
from dataclasses import field
from functools import partial
from typing import Literal

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

from motorlib._checks import check_choice
from motorlib._results import Result
from motorlib.variability._inputs import Task, as_executions, evaluate

#: Turns a batch of settings into a set of trials for each: (settings, trials, variables).
Clouds = Callable[[NDArray], NDArray]
_ROWS_AT_ONCE = 200_000  # bounds the memory of one call of the error function
_GROUP = 200  # trials re-paired at once, with three variables or more


class TNC(Result):
    """The three costs, in the error's units. They overlap, so they do not add up to the error.

    Attributes
    ----------
    error
        The trials' mean error.
    t_cost, n_cost, c_cost
        How much of it goes when the trials are shifted, shrunk or re-paired as well as can be.
    at_bound
        Whether the best shift ends at a bound, so that wider bounds would raise the T-cost.
    shifted, shrunk, repaired : (trials, variables)
        The three improved sets of trials.
    """

    error: float
    t_cost: float
    n_cost: float
    c_cost: float
    at_bound: bool
    shifted: NDArray = field(repr=False)
    shrunk: NDArray = field(repr=False)
    repaired: NDArray = field(repr=False)


def tnc(
    X: ArrayLike,
    error: Task,
    *,
    bounds: ArrayLike | None = None,
    centre: Literal["median", "mean"] = "median",
    seed: int = 0,
) -> TNC:
    """Compute the tolerance, noise and covariation costs by optimisation, in place of a grid.

    The shift is found by differential evolution, and the shrinkage by a search along one line.
    Re-pairing is an assignment problem. For two variables it is solved exactly, which weighs
    trials² pairings. With more it is solved for each in turn, in random groups of up to 200 trials,
    until a round gains under 0.01% of the error. A search can miss the best answer, so a cost can
    be too low, but never too high.

    Parameters
    ----------
    X : (trials, variables)
        The executions.
    error
        How badly each of many executions does: from (n, variables) to (n,), finite and never
        negative, such as ``lambda x: abs(task(x) - goal)``.
    bounds : (variables, 2)
        The least and greatest centre that the performer could adopt. The T-cost depends on them.
        By default each variable's observed range is widened by its own width on both sides.
    centre
        What is shifted, and shrunk towards. The method's authors use the median.
    seed
        Seeds the search for the shift, and the groups.
    """
    motion = as_executions(X)
    check_choice("centre", centre, ["median", "mean"])
    middle = np.median(motion, axis=0) if centre == "median" else motion.mean(axis=0)
    width = np.ptp(motion, axis=0)
    default = np.c_[motion.min(axis=0) - width, motion.max(axis=0) + width]
    limits = default if bounds is None else np.asarray(bounds, dtype=float)
    if limits.shape != default.shape or not np.isfinite(limits).all():
        raise ValueError(f"Give bounds a finite (low, high) for each of {len(middle)} variables.")
    if (outside := np.flatnonzero((middle < limits[:, 0]) | (middle > limits[:, 1]))).size:
        raise ValueError(f"The trials' centre is outside bounds {outside.tolist()}. Widen them.")

    scatter = motion - middle

    def mean_errors(clouds: Clouds, settings: NDArray) -> NDArray:
        return _errors(error, clouds, settings).mean(axis=1)

    place = _best_place(partial(mean_errors, lambda p: p[:, None] + scatter), middle, limits, seed)
    factor = _best_factor(partial(mean_errors, lambda f: middle + f[:, None, None] * scatter))
    repaired = _repair(motion, error, seed)
    ideals = np.array([motion, place + scatter, middle + factor * scatter, repaired])
    actual, *improved = mean_errors(np.asarray, ideals)
    t_cost, n_cost, c_cost = (max(float(actual - mean), 0.0) for mean in improved)
    at_bound = np.abs(place[:, None] - limits) < 0.01 * np.diff(limits)
    return TNC(float(actual), t_cost, n_cost, c_cost, bool(at_bound.any()), *ideals[1:])


def _errors(error: Task, clouds: Clouds, settings: NDArray) -> NDArray:
    """Return the error of each trial in the cloud that each setting makes: (settings, trials)."""
    _, trials, variables = clouds(settings[:1]).shape
    step = max(1, _ROWS_AT_ONCE // trials)
    batches = (clouds(settings[i : i + step]) for i in range(0, len(settings), step))
    values = np.concatenate([evaluate(error, batch.reshape(-1, variables)) for batch in batches])
    if values.shape[1] > 1 or not np.all((values >= 0) & (values < np.inf)):
        raise ValueError(
            "error must give one finite value, not below 0, for every execution within the "
            "bounds. Take the size of a signed error, or narrow the bounds."
        )
    return values.reshape(len(settings), trials)


def _best_place(
    mean_errors: Callable[[NDArray], NDArray], start: NDArray, limits: NDArray, seed: int
) -> NDArray:
    # The search runs in a unit cube, and on a relative error, so that no unit matters.
    low, width, unit = limits[:, 0], np.diff(limits)[:, 0], mean_errors(start[None])[0] or 1.0
    try:
        found = scipy.optimize.differential_evolution(
            lambda z: mean_errors(low + width * np.atleast_2d(z.T)) / unit,
            [(0, 1)] * len(start),
            x0=(start - low) / np.where(width, width, 1),
            popsize=max(8, 64 // len(start)),
            recombination=0.9,
            tol=1e-4,
            atol=1e-6,
            vectorized=True,
            updating="deferred",
            rng=seed,
        )
    except RuntimeError as wrapped:  # SciPy hides a ValueError behind a message about itself
        raise wrapped.__cause__ or wrapped from None
    return low + width * found.x


def _best_factor(mean_errors: Callable[[NDArray], NDArray]) -> float:
    """Search from 0 to 1 on a grid, and twice more around the best point."""
    low, high = 0.0, 1.0
    for _ in range(3):
        grid = np.linspace(low, high, 101)
        best = int(mean_errors(grid).argmin())
        low, high = grid[max(best - 1, 0)], grid[min(best + 1, 100)]
    return float(grid[best])


def _repair(motion: NDArray, error: Task, seed: int) -> NDArray:
    """Deal each variable's values out again among the trials, for the least total error."""
    cloud, rng = motion.copy(), np.random.default_rng(seed)
    trials, variables = cloud.shape
    if variables <= 2:
        cloud[:, 0] = _deal(cloud, 0, error)
        return cloud
    totals = [evaluate(error, cloud).sum()]
    while len(totals) == 1 or totals[-2] - totals[-1] > 1e-4 * totals[0]:
        for variable in range(variables):
            for group in np.array_split(rng.permutation(trials), -(-trials // _GROUP)):
                group.sort()
                cloud[group, variable] = _deal(cloud[group], variable, error)
        totals.append(evaluate(error, cloud).sum())
    return cloud


def _deal(cloud: NDArray, variable: int, error: Task) -> NDArray:
    """Return one variable's values in the order that gives the least total error."""

    def with_values(values: NDArray) -> NDArray:
        clouds = np.tile(cloud, (len(values), 1, 1))
        clouds[..., variable] = values[:, None]
        return clouds

    table = _errors(error, with_values, cloud[:, variable]).T
    return cloud[scipy.optimize.linear_sum_assignment(table)[1], variable]
