"""Simulating any model under any schedule."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from motorlib.learning._block import Block, split_blocks
from motorlib.learning.models import Model, find_model
from motorlib.learning.table import BLOCK, check_trials


def simulate(
    model: str,
    params: Mapping[str, Any] | pd.DataFrame,
    schedule: pd.DataFrame,
    *,
    momentum: bool = True,
    measurement_sd: float = 0.0,
    movement_sd: float = 0.0,
    seed: int = 0,
) -> pd.DataFrame:
    """Run a model through a schedule.

    Parameters
    ----------
    model
        A name in `MODELS`.
    params
        The values for every block, by name: each a number, a mapping from direction to number,
        or a function of direction (for ``W``, of the separation in degrees). Or a table like
        `Fits.params`, with values for each block; blocks that it lacks are left out.

        The names are those of `Model.terms`, with ``W`` for the ``g`` and ``m`` models and
        ``execution_sd`` for the ``-noise`` models. The starting errors come from ``e0`` if it is
        given, else from the exposure rows, else from a hand at 0.
    schedule
        A trial table (see `check_trials`), which needs no ``error`` or ``hand``.
    momentum
        As in `fit`.
    measurement_sd
        Noise added to the record, which the learner never sees.
    movement_sd
        Noise added to the movement, which the learner sees and corrects. It is the same kind
        as a ``-noise`` model's execution noise.
    seed
        Seeds the noise.

    Returns
    -------
    pandas.DataFrame
        The schedule as a trial table, with the simulated ``error`` and ``hand``.
    """
    chosen, rng = find_model(model), np.random.default_rng(seed)
    if min(measurement_sd, movement_sd) < 0:
        raise ValueError("A standard deviation cannot be negative.")
    trials = check_trials(
        schedule if {"error", "hand"} & {*schedule} else schedule.assign(error=np.nan)
    )
    errors, kept = trials["error"].to_numpy(copy=True), np.zeros(len(trials), bool)
    tabled = _by_block(params, model) if isinstance(params, pd.DataFrame) else None
    for block in split_blocks(trials, [chosen]):
        given = params if tabled is None else tabled.get((block.subject, block.task))
        if given is None:
            continue
        values, count = _values(block, chosen, given), len(block.rows)
        measured, moved, *kicks = rng.standard_normal((4, count))
        planning = np.zeros(2)
        planning[: len(chosen.planning)] = values[chosen.planning]
        moved *= np.hypot(movement_sd, _value(given, "execution_sd", None) if chosen.noisy else 0)
        plan = block.plan._replace(
            extra=block.plan.extra + block.plan.gain * moved,
            kicks=np.column_stack(kicks) * planning,
        )
        planned = block._replace(plan=plan).predict(chosen, values, bool(momentum), count)[0]
        errors[block.rows] = planned + moved + measurement_sd * measured
        for where, start in zip(block.directions, values[-len(block.e0) :], strict=True):
            errors[block.exposures.get(where, [])] = start
        kept[block.rows] = kept[list(block.exposures.values())] = True
    if not kept.any():
        raise ValueError(f"params has no values of {model!r} for any block of the schedule.")
    trials = trials.assign(error=errors, hand=errors - trials["perturbation"])
    return trials[kept].reset_index(drop=True)


def _by_block(params: pd.DataFrame, model: str) -> dict[tuple, dict[str, Any]]:
    columns = [*BLOCK, "parameter", "direction", "value"]
    if missing := [name for name in columns if name not in params]:
        raise ValueError(f"A table of parameters needs the columns {missing}, as in Fits.params.")
    rows = params[params["model"] == model] if "model" in params else params
    blocks: dict[tuple, dict[str, Any]] = {}
    for subject, task, name, where, value in rows[columns].itertuples(index=False):
        given = blocks.setdefault((subject, task), {})
        given[name] = value if pd.isna(where) else given.get(name, {}) | {where: value}
    return blocks


def _values(block: Block, model: Model, given: Mapping[str, Any]) -> np.ndarray:
    """Put named parameters in the order of `Block.keys`."""
    needed = {*model.terms, *["execution_sd"] * model.noisy}
    needed |= {"W"} if model.generalises and block.separations else set()
    if not needed <= set(given) <= needed | {"e0", *["W"] * model.generalises}:
        raise ValueError(f"{model.name} takes the parameters {sorted(needed)}, not {list(given)}.")
    starts = np.where(np.isnan(block.e0), block.first_perturbation, block.e0)
    e0 = given.get("e0", {})
    if isinstance(e0, Mapping):
        e0 = dict(zip(block.directions, starts, strict=True)) | dict(e0)
    given = {**given, "e0": e0}
    return np.array([_value(given, name, where) for name, where in block.keys(model)])


def _value(given: Mapping[str, Any], name: str, where: float | None) -> float:
    value = given[name]
    if isinstance(value, Mapping):
        if where not in value:
            raise ValueError(f"{name} has no value for {where}°, only for {list(value)}.")
        return float(value[where])
    return float(value(where) if callable(value) else value)
