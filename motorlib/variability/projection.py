"""Splitting motion by projection on the directions that change the outcome."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from motorlib._results import Result
from motorlib.variability._inputs import as_rows, as_trials, shaped_like


class Parts(Result):
    """Motion split in two. Both are shaped like the motion, and add up to it.

    Attributes
    ----------
    relevant
        What the weights see: it predicts all that the whole motion predicts.
    irrelevant
        What they cannot see: it predicts zero.
    """

    relevant: Any
    irrelevant: Any


class Variability(Result):
    """The variance across trials of the two parts, in the motion's units squared.

    Attributes
    ----------
    relevant, irrelevant
        Furuki and Takiyama's measures: each part's variance, averaged over all features.
    relevant_per_dim, irrelevant_per_dim
        Each part's total variance over the number of directions that it spans. The second is NaN
        when no direction is irrelevant.
    covariance : shaped like one trial
        The covariance of the two parts in each feature. A feature's variance is that of its two
        parts plus twice this. Its mean over features is zero.
    """

    relevant: float
    irrelevant: float
    relevant_per_dim: float
    irrelevant_per_dim: float
    covariance: NDArray


def span(weights: NDArray) -> NDArray:
    """Return an orthonormal basis, (rank, features), of the rows of `weights`."""
    lengths = np.linalg.norm(weights, axis=1, keepdims=True)
    if not np.isfinite(lengths).all() or not lengths.any():
        raise ValueError(
            "The weights are all zero or not finite, so they point nowhere. Check the model or "
            "Jacobian that they come from."
        )
    # Unit rows first: an outcome in small units must not look like rounding error.
    _, sizes, basis = np.linalg.svd(weights / np.where(lengths, lengths, 1), full_matrices=False)
    return basis[sizes > 1e-8 * sizes[0]]


def project(X: ArrayLike, weights: ArrayLike) -> Parts:
    """Split motion into its projection on some weights, and the rest (equations 4 and 5).

    Parameters
    ----------
    X : (trials, features) or (trials, channels, frames)
        Used as it is: neither centred nor scaled.
    weights : shaped like one trial, or (outcomes, ...)
        Those of any linear model of X, such as a scikit-learn regressor's ``coef_``.
    """
    motion, shape = as_trials(X)
    basis = span(as_rows(weights, shape))
    relevant = motion @ basis.T @ basis
    return Parts(shaped_like(X, relevant), shaped_like(X, motion - relevant))


def split_variance(
    X: ArrayLike, weights: ArrayLike, *, ddof: int = 0, dimensions: int | None = None
) -> Variability:
    """Measure the variability of the two parts, about these trials' own mean (equation 6).

    Parameters
    ----------
    X, weights
        As for `project`.
    ddof
        Sums of squares are divided by the number of trials minus this. The paper uses 0.
    dimensions
        In how many directions the motion is free to vary; by default, one a feature.
    """
    motion, shape = as_trials(X)
    if len(motion) <= max(ddof, 1):
        raise ValueError(f"A variance needs {max(ddof, 1) + 1} trials or more; got {len(motion)}.")
    basis = span(as_rows(weights, shape))
    irrelevant = motion - motion.mean(axis=0)
    relevant = irrelevant @ basis.T @ basis
    irrelevant -= relevant
    count, features = len(motion) - ddof, motion.shape[1]
    along, across = (float(np.vdot(part, part)) / count for part in (relevant, irrelevant))
    free = (dimensions or features) - len(basis)
    return Variability(
        relevant=along / features,
        irrelevant=across / features,
        relevant_per_dim=along / len(basis),
        irrelevant_per_dim=across / free if free > 0 else np.nan,
        covariance=np.einsum("tf,tf->f", relevant, irrelevant).reshape(shape) / count,
    )
