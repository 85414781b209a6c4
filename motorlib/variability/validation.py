"""How well an outcome is predicted: the honest error, the best features, and what chance gives."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from motorlib._parallel import run_pieces
from motorlib._results import Result
from motorlib.variability._inputs import as_outcomes, as_trials
from motorlib.variability.projection import span
from motorlib.variability.ridge import RidgeDecomposition


class PermutationTest(Result):
    """A decomposition beside those of shuffled outcomes.

    Attributes
    ----------
    table
        A row for each measure: the cross-validated ``error``, and relevant over irrelevant
        variability by the paper's measure (``ratio``) and per dimension (``ratio_per_dim``). The
        columns are its ``statistic``, the null's ``median`` and central 95% (``low``, ``high``),
        and ``p_value``: one-sided for the error, two-sided for the ratios.
    null
        The measures, a row for each shuffle.
    """

    table: pd.DataFrame
    null: pd.DataFrame


def nested_predictions(
    X: ArrayLike, d: ArrayLike, *, alphas: ArrayLike | None = None, cv: Any = 10
) -> NDArray:
    """Predict each trial by a model whose scaling, penalty and weights never saw it.

    The arguments are those of `RidgeDecomposition` and its `fit`; `cv` serves both loops. The
    result is shaped like `d`, in its units.
    """
    motion, _ = as_trials(X)
    outcomes = as_outcomes(d, X, len(motion))
    model = RidgeDecomposition(alphas, cv)
    folds = model._folds(motion, outcomes)
    if sorted(np.concatenate([test for _, test in folds])) != list(range(len(motion))):
        raise ValueError("cv must hold out each trial exactly once, as KFold does.")
    predicted = np.empty_like(outcomes)
    for train, test in folds:
        predicted[test] = model.fit(motion[train], outcomes[train]).predict(motion[test])
    return predicted


def nested_error(
    X: ArrayLike, d: ArrayLike, *, alphas: ArrayLike | None = None, cv: Any = 10
) -> float:
    """Return the mean squared error of `nested_predictions` over the outcome's variance.

    0 is perfect and 1 is chance. Several outcomes count equally.
    """
    predicted, outcomes = nested_predictions(X, d, alphas=alphas, cv=cv), np.asarray(d, float)
    return float(np.mean((predicted - outcomes) ** 2 / outcomes.var(axis=0)))


def compare_features(
    candidates: Mapping[str, ArrayLike],
    d: ArrayLike,
    frames: Iterable[int],
    *,
    nested: bool = True,
    n_jobs: int | None = None,
    progress: bool = True,
    cache_dir: str | PathLike[str] | None = None,
) -> pd.DataFrame:
    """Rank kinds of motion data, and lengths of window, by their prediction error.

    The winner's error is the least of many, and so a little optimistic even when `nested`.

    Parameters
    ----------
    candidates
        Name -> (trials, channels, frames), each ending at the same event.
    d : (trials,) or (trials, outcomes)
        The outcome.
    frames
        The lengths of window to try.
    nested
        Use `nested_error`. Otherwise use the paper's ``cv_error_``, which is ten times as fast.
    n_jobs, progress, cache_dir
        Workers (joblib's meaning), a progress bar, and a folder that keeps finished fits.

    Returns
    -------
    DataFrame
        ``features``, ``frames`` and ``error``, best first.
    """
    lengths, rows, pieces = list(frames), [], []
    for name, candidate in candidates.items():
        X = np.asarray(candidate, dtype=float)
        if X.ndim != 3 or not all(1 <= n <= X.shape[2] for n in lengths):
            raise ValueError(
                f"{name!r} has shape {X.shape}, which does not hold windows of {lengths} frames. "
                "Give (trials, channels, frames), or shorter windows."
            )
        rows += [(name, n) for n in lengths]
        pieces += [(X[..., -n:], d, nested) for n in lengths]
    errors = run_pieces(_error, pieces, n_jobs, progress, cache_dir)
    table = pd.DataFrame(rows, columns=["features", "frames"]).assign(error=errors)
    return table.sort_values("error", ignore_index=True)


def _error(X: NDArray, d: ArrayLike, nested: bool) -> float:
    return nested_error(X, d) if nested else RidgeDecomposition().fit(X, d).cv_error_


def permutation_test(
    X: ArrayLike,
    d: ArrayLike,
    *,
    conditions: ArrayLike | None = None,
    permutations: int = 999,
    alphas: ArrayLike | None = None,
    cv: Any = 10,
    seed: int = 0,
) -> PermutationTest:
    """Compare the error and the variability ratios with those of shuffled outcomes.

    The penalty is chosen afresh for each shuffle. Rejecting the null shows that the outcome can
    be predicted; it does not show that the nervous system controls it.

    Parameters
    ----------
    X, d, alphas, cv
        As for `RidgeDecomposition` and its `fit`.
    conditions : (trials,)
        Labels. Outcomes are then shuffled only among trials with the same label.
    permutations
        The number of shuffles. The least p-value is 1 / (permutations + 1).
    seed
        Seeds the shuffles.
    """
    if permutations < 1:
        raise ValueError(f"permutations must be 1 or more; got {permutations}.")
    model = RidgeDecomposition(alphas, cv)
    solver, Y, folds = model._fit(X, d)
    trials, outcomes = Y.shape
    orders = np.tile(np.arange(trials), (permutations + 1, 1))  # the first stays unshuffled
    rng = np.random.default_rng(seed)
    for members in _groups(conditions, trials):
        orders[1:, members] = rng.permuted(orders[1:, members], axis=1)

    shuffled = Y[orders.T].reshape(trials, -1)
    errors = solver.cv_errors(shuffled, model.alphas_, folds)
    errors = errors.reshape(len(errors), -1, outcomes).mean(axis=2)
    penalties = model.alphas_[errors.argmin(axis=0)].repeat(outcomes)
    weights = solver.component_weights(shuffled, penalties).T.reshape(len(orders), outcomes, -1)
    bases = [span(rows) for rows in weights]
    relevant = np.array([np.sum(basis**2 * solver.values) for basis in bases])
    rank, dimensions = len(bases[0]), np.count_nonzero(model.scale_)
    ratio = relevant / (solver.values.sum() - relevant if dimensions > rank else np.nan)
    measures = pd.DataFrame(
        {
            "error": errors.min(axis=0),
            "ratio": ratio,
            "ratio_per_dim": ratio * (dimensions - rank) / rank,
        }
    )

    observed, null = measures.iloc[0], measures.iloc[1:].reset_index(drop=True)
    slack = 1e-9 * observed  # a tie must not be broken by rounding
    below, above = (measures <= observed + slack).mean(), (measures >= observed - slack).mean()
    p_value = (2 * np.minimum(below, above)).clip(upper=1).where(observed.notna())
    p_value["error"] = below["error"]
    table = {
        "statistic": observed,
        "median": null.median(),
        "low": null.quantile(0.025),
        "high": null.quantile(0.975),
        "p_value": p_value,
    }
    return PermutationTest(pd.DataFrame(table), null)


def _groups(conditions: ArrayLike | None, trials: int) -> list[NDArray]:
    """Return the trials of each condition."""
    labels = np.zeros(trials) if conditions is None else np.asarray(conditions)
    if labels.shape != (trials,) or pd.isna(labels).any():
        raise ValueError(f"Give conditions one label for each of the {trials} trials, none NaN.")
    codes, names = pd.factorize(labels)
    if len(names) == trials:
        raise ValueError("Each trial is its own condition, so none can be shuffled. Group them.")
    return [np.flatnonzero(codes == code) for code in range(len(names))]
