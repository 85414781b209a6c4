"""The models' fits to one block, in the user's terms and with standard errors."""

from typing import NamedTuple

import numpy as np

from motorlib.learning import _dynamics
from motorlib.learning._block import Block, Key
from motorlib.learning._optimiser import apply_shares
from motorlib.learning._search import Optimum, Space, search, search_space
from motorlib.learning.models import FAST, Model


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
        space = search_space(block, model, starts, seed)
        inner = [other for other in found if model.contains(other)]
        nested = [
            [found[other].get(key, 0.0) for key in keys]
            for other in inner
            if found[other] and not any(larger.contains(other) for larger in inner)
        ]
        best = search(block, model, momentum, space, nested)
        found[model] = dict(zip(keys, best.theta, strict=True)) if np.isfinite(best.cost) else {}
        estimates[model] = _describe(block, model, momentum, space, best)
    return [estimates[model] for model in models]


def _describe(block: Block, model: Model, momentum: bool, space: Space, best: Optimum) -> Estimate:
    """Put a search's result in the user's terms, with standard errors by the delta method."""
    (_, lower, upper, scale), (theta, cost, converged, curvature) = space, best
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
    size, form = len(block.directions), model._form(True)
    if model.gaussian:
        thetas[:, 2 * size : 3 * size] **= -0.5
    apply_shares(form, thetas.T)
    if not model.noisy:
        return thetas
    out = np.empty((2, len(thetas), len(block.rows)))
    _dynamics.predict(form, block.plan, thetas, out)
    log_variance = np.log(out[1][:, np.isfinite(block.plan.observed)]).mean(axis=1)
    execution = np.sqrt(mean_square / np.exp(log_variance))[:, None]
    thetas[:, model.planning] = np.sqrt(thetas[:, model.planning]) * execution
    return np.hstack([thetas, execution])
