"""Fitting the models to one block: starts, bounds, the search, and standard errors."""

import zlib
from typing import NamedTuple

import numpy as np

from motorlib.learning import _dynamics
from motorlib.learning._block import Block, Key
from motorlib.learning._optimiser import minimise
from motorlib.learning.models import FAST, Model

_MAX_NOISE_RATIO = 1e4  # of planning variance to execution variance
_POWERS = {"A": 0, "C": 2, "Y": 2, "D": 3, "X": 3}


class Estimate(NamedTuple):
    """One model's fit to one block. The arrays cover the fitted parameters, ordered as `keys`."""

    keys: list[Key]
    value: np.ndarray
    se: np.ndarray
    at_bound: np.ndarray
    identified: np.ndarray
    predicted: np.ndarray
    cost: float  # the mean square that gives the likelihood
    converged: bool


def fit_block(
    block: Block, models: list[Model], momentum: bool, starts: int, seed: int
) -> list[Estimate]:
    """Fit the models from the smallest up, so that each can start from those nested in it."""
    found: dict[Model, dict[Key, float]] = {}
    estimates = {}
    for model in sorted(models, key=lambda model: (len(model.terms), model.name)):
        keys = [(FAST.get(name, name), where) for name, where in block.keys(model)]
        points, lower, upper, scale = search_space(block, model, starts, seed)
        inner = [other for other in found if model.contains(other)]
        nested = [
            [found[other].get(key, 0.0) for key in keys]
            for other in inner
            if found[other] and not any(larger.contains(other) for larger in inner)
        ]
        points = np.vstack([points, *nested])
        result = search(block, model, momentum, points, starts, lower, upper, scale)
        found[model] = dict(zip(keys, result[0], strict=True)) if np.isfinite(result[1]) else {}
        estimates[model] = _describe(block, model, momentum, *result, lower, upper, scale)
    return [estimates[model] for model in models]


def search_space(
    block: Block, model: Model, starts: int, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return random starts (starts, parameters), and each parameter's bounds and typical size.

    A start is a plausible learner, more or less disturbed. All is on the scale of the data, so
    that fits do not depend on units.
    """
    rng = np.random.default_rng([seed, zlib.crc32(model.name.encode())])
    plan, size, e0 = block.plan, len(block.directions), block.known_e0(model)
    names = np.array([name for name, _ in block.keys(model)])
    typical = np.sqrt(np.nanmean(plan.observed**2)) or 1.0
    lower, upper = np.full(len(names), -np.inf), np.full(len(names), np.inf)
    points, scale = np.zeros((starts, len(names))), np.ones(len(names))
    speed, share, wildness = rng.random((3, starts, 1))
    odd = np.arange(starts)[:, None] % 2

    for term in [*model.terms, *["W"] * model.generalises]:
        at = names == term
        u, z = rng.random((starts, at.sum())), wildness * rng.standard_normal((starts, at.sum()))
        if term.startswith("planning"):
            points[:, at], lower[at], upper[at] = 1e-3**u, 0, _MAX_NOISE_RATIO
        elif model.family == "state":
            slow = 1 - 0.003**u if term[0] == "R" else 0.003**u
            points[:, at], lower[at], upper[at] = (
                np.where(odd & ("slow" not in term), u, slow),
                0,
                1,
            )
        elif term == "W":
            points[:, at] = np.where(odd, 2 * u - 1, u * wildness)
            lower[at], upper[at], scale[at] = -1, 1, 0.2
        elif term == "sigma":  # searched as 1 / sigma², which makes ds.1.1 its special case
            points[:, at], lower[at], scale[at] = 0.25 * 160**u / typical**2, 0, typical**-2
        else:
            scale[at] = 0.3 * typical ** (1.0 - _POWERS.get(term, 1))
            if term == "A":
                points[:, at] = 0.05 * typical * z
            elif term in ("B", "Z"):
                part = 1 if model.family != "m" else share if term == "B" else 1 - share
                slowness = u if model.family == "ds" else (2 * speed + u) / 3
                points[:, at] = -0.5 * 0.01**slowness * part + 0.05 * z
    if model.family != "state" and model.order > 1:  # disturb the lags, but not their sum
        z = 0.8 * wildness[:, None] * rng.standard_normal((starts, model.order, size))
        points[:, size : size * (1 + model.order)] += (z - z.mean(axis=1)[:, None]).reshape(
            starts, -1
        )

    unknown = np.isnan(e0)
    first = (plan.observed - plan.shift)[~np.isnan(plan.observed)][: 2 * size]
    points[:, -size:], scale[-size:] = np.where(unknown, np.median(first), e0), typical
    lower[-size:], upper[-size:] = np.where(unknown, -np.inf, e0), np.where(unknown, np.inf, e0)
    return points, lower, upper, scale


def search(
    block: Block,
    model: Model,
    momentum: bool,
    points: np.ndarray,
    n_own: int,
    *limits: np.ndarray,
) -> tuple[np.ndarray, float, bool, np.ndarray]:
    """Return the best parameters, their sum of squares, whether they converged, and JᵀJ."""
    size, total = len(block.directions), points.shape[1]
    problems = [(block.plan, np.arange(total))]
    if model.family == "ds":  # the directions never meet, so each is a small problem of its own
        plan = block.plan
        problems = [
            (
                plan._replace(
                    practised=np.where(plan.practised == d, 0, -1),
                    observed=np.where(plan.practised == d, plan.observed, np.nan),
                    weight=np.array([[-1]]),
                ),
                np.arange(d, total, size),
            )
            for d in range(size)
        ]
    theta, curvature = np.full(total, np.nan), np.zeros((total, total))
    cost, converged, form = 0.0, True, model._form(momentum)
    fits_e0 = np.isnan(block.known_e0(model)).any()
    for plan, at in problems:
        free = at if fits_e0 else at[: -len(plan.weight)]
        best, bend = theta[at], np.zeros((len(free), len(free)))
        lower, upper, scale = (limit[free] for limit in limits)
        least, done = minimise(
            form, plan, points.take(at, 1), n_own, lower, upper, scale, best, bend
        )
        theta[at], curvature[free[:, None], free] = best, bend
        cost, converged = cost + least, converged and done
    return theta, cost, converged, curvature + np.tril(curvature, -1).T


def _describe(
    block: Block,
    model: Model,
    momentum: bool,
    theta: np.ndarray,
    cost: float,
    converged: bool,
    curvature: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    scale: np.ndarray,
) -> Estimate:
    """Put a search's result in the user's terms, with standard errors by the delta method."""
    keys, free = block.keys(model), np.flatnonzero(lower < upper)
    count = int(np.isfinite(block.plan.observed).sum())
    at_bound = (theta <= lower) | (theta >= upper)
    nudges = np.diag(1e-6 * scale)[free]
    with np.errstate(all="ignore"):
        values = _reported(block, model, np.vstack([theta, theta + nudges]), cost / count)
        predicted = block.predict(model, values[0, : len(keys)], momentum, len(block.rows))[0]
        if model.noisy:
            keys, at_bound = [*keys, ("execution_sd", None)], np.append(at_bound, False)
        shown = np.append(free, len(theta)) if model.noisy else free
        value = values[0, shown]

        # Scaled to a unit diagonal, JᵀJ has a tiny eigenvalue for each blend of parameters that
        # the data cannot see. A parameter with a part in such a blend is not identified.
        bend = np.nan_to_num(curvature[np.ix_(free, free)], posinf=0, neginf=0)
        length = np.sqrt(np.diag(bend))
        unseen = length * scale[free] <= 1e-6 * np.sqrt(cost)
        length[unseen], bend[unseen], bend[:, unseen] = 1 / scale[free][unseen], 0, 0
        eigenvalues, vectors = np.linalg.eigh(bend / length / length[:, None])
        slopes = np.nan_to_num((values[1:, shown] - value).T / (1e-6 * scale[free] * length))
        parts, blind = (slopes @ vectors) ** 2, eigenvalues < 1e-11
        identified = parts[:, blind].sum(axis=1) <= 1e-6 * parts.sum(axis=1)
        identified &= np.isfinite(value)
        variance = parts[:, ~blind] @ (cost / (count - len(free)) / eigenvalues[~blind])
        if model.noisy:  # the noises' common size was profiled out, and is uncertain too
            variance += [keys[k][0].count("_sd") for k in shown] * value**2 / (2 * count)
        se = np.where(identified & ~at_bound[shown], np.sqrt(variance), np.nan)
    named = [keys[k] for k in shown]
    return Estimate(
        named, value, se, at_bound[shown], identified, predicted, cost / count, converged
    )


def _reported(block: Block, model: Model, thetas: np.ndarray, mean_square: float) -> np.ndarray:
    """Turn rows of the optimiser's parameters into the user's, adding any execution_sd."""
    size, second = len(block.directions), 2 + model.noisy
    if model.gaussian:
        thetas[:, 2 * size : 3 * size] **= -0.5
    if model.family == "state" and model.order == 2:
        thetas[:, second] += thetas[:, 0] * (1 - thetas[:, second])
        thetas[:, second + 1] *= thetas[:, 1]
    if not model.noisy:
        return thetas
    out = np.empty((2, len(thetas), len(block.rows)))
    _dynamics.predict(model._form(True), block.plan, thetas, out)
    log_variance = np.log(out[1][:, np.isfinite(block.plan.observed)]).mean(axis=1)
    execution = np.sqrt(mean_square / np.exp(log_variance))[:, None]
    planning = [2, 5][: model.order]
    thetas[:, planning] = np.sqrt(thetas[:, planning]) * execution
    return np.hstack([thetas, execution])
