"""What callers pass in, as checked arrays, with errors that say where the fault is."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array

#: Takes many executions, (n, variables), and returns (n,) or (n, tasks).
Task = Callable[[NDArray], ArrayLike]


def channel_grid(X: Any) -> tuple[pd.Index, pd.Index] | None:
    """Return the channels and frames of a table whose columns are (channel, frame) pairs."""
    if isinstance(X, pd.DataFrame) and X.columns.nlevels == 2:
        channels, frames = X.columns.unique(0), X.columns.unique(1)
        if X.columns.equals(pd.MultiIndex.from_product([channels, frames])):
            return channels, frames
    return None


def as_trials(X: Any) -> tuple[NDArray, tuple[int, ...]]:
    """Return finite motion as (trials, features), and the shape of one trial."""
    if isinstance(X, list | tuple) and len(shapes := {np.shape(trial) for trial in X}) > 1:
        raise ValueError(
            f"The trials of X differ in shape: {_some(sorted(shapes))}. Cut a window from each, "
            "or normalise them in time, with motorlib.signals."
        )
    motion = check_array(X, dtype=np.float64, allow_nd=True, ensure_all_finite=False)
    if motion.ndim > 3:
        raise ValueError(
            f"X has shape {motion.shape}. Give (trials, features) or (trials, channels, frames), "
            "for one subject at a time."
        )
    if not (finite := np.isfinite(motion)).all():
        trials, columns = (np.unique(places) for places in np.nonzero(~finite)[:2])
        if isinstance(X, pd.DataFrame):
            trials, columns = X.index[trials], X.columns.get_level_values(0)[columns].unique()
        raise ValueError(
            f"X has NaN or infinity in trials {_some(trials)}, channels {_some(columns)}. "
            "Fill the gaps, or leave out those trials or channels."
        )
    shape = tuple(map(len, grid)) if (grid := channel_grid(X)) else motion.shape[1:]
    return motion.reshape(len(motion), -1), shape


def as_outcomes(d: Any, X: Any, trials: int) -> NDArray:
    """Return finite outcomes, (trials,) or (trials, outcomes), that pair up with X's trials."""
    if d is None:
        raise ValueError("Fitting requires y to be passed, but the target y is None.")
    outcomes = check_array(d, dtype=np.float64, ensure_2d=False, ensure_all_finite=False)
    if len(outcomes) != trials:
        raise ValueError(
            f"X has {trials} trials but the outcome has {len(outcomes)}. Give one outcome a "
            "trial, and put trials on the first axis of both."
        )
    labelled = isinstance(d, pd.Series | pd.DataFrame)
    labels = d.index if labelled else pd.RangeIndex(trials)
    rows = X.index if labelled and isinstance(X, pd.DataFrame) else labels
    if not labels.equals(rows) and set(labels) == set(rows):
        raise ValueError(
            "X and the outcome list their trials in different orders. Pass outcome.loc[X.index]."
        )
    if (lost := ~np.isfinite(outcomes.reshape(trials, -1)).all(axis=1)).any():
        raise ValueError(
            f"The outcome is NaN or infinity in trials {_some(labels[lost])}. "
            "Leave those trials out of both X and the outcome."
        )
    return outcomes


def as_rows(weights: ArrayLike, shape: tuple[int, ...]) -> NDArray:
    """Return weights as (outcomes, features), given the shape of one trial."""
    rows, features = np.asarray(weights, float), int(np.prod(shape))
    if shape not in (rows.shape, rows.shape[1:]) and rows.shape[-1:] != (features,):
        raise ValueError(
            f"The weights have shape {rows.shape}, but a trial has shape {shape}. Give one "
            "weight a feature, and put outcomes on the first axis."
        )
    return rows.reshape(-1, features)


def as_executions(X: ArrayLike) -> NDArray:
    """Return finite motion of one frame, (trials, variables)."""
    motion, shape = as_trials(X)
    if len(shape) > 1 or len(motion) < 2:
        raise ValueError(
            f"X has shape {(len(motion), *shape)}. Give (trials, variables) with two trials or "
            "more: choose one frame, such as X[..., -1]."
        )
    return motion


def evaluate(task: Task, points: NDArray) -> NDArray:
    """Return the caller's function of each row, as (n, outputs)."""
    values = np.asarray(task(points), dtype=float)
    if values.ndim not in (1, 2) or len(values) != len(points):
        raise ValueError(
            f"The function turned shape {points.shape} into {values.shape}. It must take a row "
            "an execution and return a value for each: write x[:, 0], not x[0]."
        )
    return values.reshape(len(points), -1)


def shaped_like(X: Any, values: NDArray) -> Any:
    """Give (trials, features) values the shape of X, and its labels if it is a DataFrame."""
    if isinstance(X, pd.DataFrame):
        return pd.DataFrame(values, X.index, X.columns, copy=False)
    return values.reshape(np.shape(X))


def standardise(values: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Return z-scores of the columns, their means and their SDs. A constant has z = SD = 0."""
    mean = values.mean(axis=0)
    centred = values - mean
    sd = np.sqrt(np.einsum("tf,tf->f", centred, centred) / len(values))
    sd[sd <= len(values) * np.finfo(float).eps * np.abs(mean)] = 0  # only rounding error
    centred /= np.where(sd, sd, np.inf)
    return centred, mean, sd


def _some(items: Iterable[Any]) -> str:
    names = [str(item) for item in items]
    return ", ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")
