"""One block of a trial table, as arrays, and the order of a model's parameters for it."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from motorlib.learning import _dynamics
from motorlib.learning.models import Model
from motorlib.learning.table import BLOCK, COLUMNS

MAX_DIRECTIONS = 72
#: A parameter's name, and its direction or separation in degrees (None if it has neither).
Key = tuple[str, float | None]


class Block(NamedTuple):
    """One subject's trials in one task."""

    subject: Hashable
    task: Hashable
    rows: np.ndarray  # (trials,) positions in the table, without the exposure rows
    exposures: dict[float, int]  # direction -> the position of its exposure row
    plan: _dynamics.Schedule
    directions: list[float]
    separations: list[float]
    e0: np.ndarray  # (directions,) NaN where there was no initial exposure
    first_perturbation: float

    def __str__(self) -> str:
        return f"subject {self.subject!r}, task {self.task!r}"

    def keys(self, model: Model) -> list[Key]:
        """Name each entry of a parameter vector."""
        e0: list[Key] = [("e0", d) for d in self.directions]
        if model.family == "state":
            return [*((term, None) for term in model.terms), *e0]
        weights: list[Key] = [("W", angle) for angle in self.separations if model.generalises]
        return [*((term, d) for term in model.terms for d in self.directions), *weights, *e0]

    def known_e0(self, model: Model) -> np.ndarray:
        """Return the starting errors that are not parameters of `model`, and NaN for the rest."""
        if model.family == "state" and np.isnan(self.e0).all():
            return np.full_like(self.e0, self.first_perturbation)
        return self.e0

    def predict(self, model: Model, values: np.ndarray, momentum: bool, trials: int) -> np.ndarray:
        """Simulate the first `trials` errors for each row of `values`, ordered as `keys`."""
        thetas = np.array(values, dtype=float, order="C", ndmin=2)
        size = len(self.directions)
        if model.gaussian:
            thetas[:, 2 * size : 3 * size] **= -2.0
        if model.noisy:
            thetas = np.delete(thetas, model.planning, axis=1).copy(order="C")
        out = np.empty((2, len(thetas), min(trials, len(self.rows))))
        _dynamics.predict(model._form(momentum)._replace(noisy=False), self.plan, thetas, out)
        return out[0]


def split_blocks(trials: pd.DataFrame, models: list[Model]) -> list[Block]:
    """Split a checked trial table into the blocks that `models` will run on."""
    column = {name: trials[name].to_numpy() for name in COLUMNS if name not in BLOCK}
    # One label for each angle, the lowest, so that -90 and 270 are one direction.
    labels, label = np.unique(column["direction"].round(6), return_inverse=True)
    _, lowest, alike = np.unique((labels % 360).round(6), return_index=True, return_inverse=True)
    direction = labels[lowest[alike[label]]]
    free = np.isnan(column["clamp"])
    vision = column["vision"].astype(float)
    gain, offset = (vision * free * column[name] for name in ("ea_gain", "ea_offset"))
    extra = vision * np.where(free, 0.0, column["clamp"])
    by_direction = any(model.family != "state" for model in models)
    subjects, tasks = (trials[name].to_numpy(object) for name in BLOCK)
    edges = 1 + np.flatnonzero((subjects[1:] != subjects[:-1]) | (tasks[1:] != tasks[:-1]))

    blocks = []
    for every in np.split(np.arange(len(trials)), edges):
        exposure, rows = every[column["exposure"][every]], every[~column["exposure"][every]]
        subject, task = subjects[every[0]], tasks[every[0]]
        if not len(rows):
            raise ValueError(f"Subject {subject!r}, task {task!r} has only exposure rows.")
        # A shared state needs the directions only for their initial exposures.
        angles = direction[rows] if by_direction or len(exposure) else np.zeros(len(rows))
        directions, practised = np.unique(angles, return_inverse=True)
        if len(directions) > MAX_DIRECTIONS:
            raise ValueError(
                f"Subject {subject!r}, task {task!r} has {len(directions):,} directions. Each has "
                f"parameters of its own, and the limit is {MAX_DIRECTIONS}: round 'direction' to "
                "the targets' angles."
            )
        apart = 180 - (180 - (directions - directions[:, None]).round(3)) % 360
        separations, weight = np.unique(apart.round(3), return_inverse=True)
        zero = np.searchsorted(separations, 0)
        weight = np.where(weight == zero, -1, weight - (weight > zero)).reshape(apart.shape)
        exposures = dict(zip(direction[exposure].tolist(), exposure.tolist(), strict=True))
        e0 = [column["error"][exposures[d]] if d in exposures else np.nan for d in directions]
        perturbation = column["perturbation"][rows]
        plan = _dynamics.Schedule(
            practised,
            perturbation - perturbation[0],
            vision[rows],
            gain[rows],
            offset[rows],
            extra[rows],
            column["error"][rows],
            kicks=np.zeros((len(rows), 2)),
            weight=weight,
        )
        blocks.append(
            Block(
                subject,
                task,
                rows,
                exposures,
                plan,
                directions.tolist(),
                np.delete(separations, zero).tolist(),
                np.array(e0),
                perturbation[0],
            )
        )
    return blocks
