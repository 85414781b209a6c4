"""The search for one model's best parameters on one block."""

import zlib
from typing import NamedTuple

import numpy as np

from motorlib.learning._block import Block
from motorlib.learning._optimiser import minimise
from motorlib.learning.models import Model

_MAX_NOISE_RATIO = 1e4  # of planning variance to execution variance
_POWERS = {"A": 0, "C": 2, "Y": 2, "D": 3, "X": 3}


class Space(NamedTuple):
    """Where a search begins and may go. Each array's last axis follows `Block.keys`."""

    starts: np.ndarray  # (starts, parameters)
    lower: np.ndarray
    upper: np.ndarray
    scale: np.ndarray  # a typical size


class Optimum(NamedTuple):
    """Where a search ended, in the optimiser's parameters."""

    theta: np.ndarray
    cost: float  # the sum of squares
    converged: bool
    curvature: np.ndarray  # JᵀJ


def search_space(block: Block, model: Model, starts: int, seed: int) -> Space:
    """Draw random starts, and set each parameter's bounds and typical size.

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
            points[:, at] = np.where(odd & ("slow" not in term), u, slow)
            lower[at], upper[at] = 0, 1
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
        z -= z.mean(axis=1, keepdims=True)
        points[:, size : size * (1 + model.order)] += z.reshape(starts, -1)

    unknown = np.isnan(e0)
    first = (plan.observed - plan.shift)[~np.isnan(plan.observed)][: 2 * size]
    points[:, -size:], scale[-size:] = np.where(unknown, np.median(first), e0), typical
    lower[-size:], upper[-size:] = np.where(unknown, -np.inf, e0), np.where(unknown, np.inf, e0)
    return Space(points, lower, upper, scale)


def search(
    block: Block, model: Model, momentum: bool, space: Space, extra: list[list[float]]
) -> Optimum:
    """Minimise the sum of squares from the space's starts, and then from the `extra` ones."""
    points, limits = np.vstack([space.starts, *extra]), space[1:]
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
            form, plan, points.take(at, 1), len(space.starts), lower, upper, scale, best, bend
        )
        theta[at], curvature[free[:, None], free] = best, bend
        cost, converged = cost + least, converged and done
    return Optimum(theta, cost, converged, curvature + np.tril(curvature, -1).T)
