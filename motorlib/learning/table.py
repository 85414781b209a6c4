"""The trial table: the one form in which every learning model takes its data."""

from typing import Any

import numpy as np
import pandas as pd

BLOCK = ["subject", "task"]
_DEFAULTS = {
    "subject": 1,
    "task": 1,
    "exposure": False,
    "direction": 0.0,
    "error": np.nan,
    "hand": np.nan,
    "perturbation": 0.0,
    "vision": True,
    "clamp": np.nan,
    "ea_gain": 1.0,
    "ea_offset": 0.0,
}
_NUMBERS = ["trial", "direction", "error", "hand", "perturbation", "clamp", "ea_gain", "ea_offset"]
_FLAGS = ["exposure", "vision"]
COLUMNS = [*BLOCK, *_NUMBERS, *_FLAGS]
_TRUTH = dict.fromkeys(["true", "yes", "y", "t", "1", "1.0"], 1.0)
_TRUTH |= dict.fromkeys(["false", "no", "n", "f", "0", "0.0"], 0.0)


def check_trials(table: pd.DataFrame) -> pd.DataFrame:
    """Check a trial table, fill in the columns that it lacks, and put its rows in order.

    Parameters
    ----------
    table
        A row a movement. Only ``error`` or ``hand`` is required; other columns are kept.

        ``subject``, ``task``
            Labels. Each pair is a *block*, and is fitted alone. Absent: one of each.
        ``trial``
            The order within the block. Absent: the order of the rows.
        ``error``, ``hand``
            The signed error, or the movement: ``error = hand + perturbation``. NaN is a lost
            trial, on which the model still steps, so keep its row.
        ``direction``
            Degrees. Absent: one direction.
        ``perturbation``
            Added to the hand. Absent, or NaN on a clamp trial: 0.
        ``vision``
            Whether the error was shown. Absent: true.
        ``clamp``
            The error shown whatever the hand did; NaN on other trials.
        ``ea_gain``, ``ea_offset``
            Error augmentation. Absent: 1 and 0.
        ``exposure``
            True on the initial-exposure rows, one a direction, which set the starting errors
            and are not fitted. Absent: false.

    Returns
    -------
    pandas.DataFrame
        A copy with all of these columns, sorted by block and trial, exposure rows first.

    Raises
    ------
    ValueError
        Listing every problem found.
    """
    if not isinstance(table, pd.DataFrame):
        raise TypeError(f"A trial table is a pandas DataFrame, not {type(table).__name__}.")
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()].unique().tolist()
        raise ValueError(f"The trial table has several columns named {twice}. Keep one of each.")
    problems, count = _column_problems(table), len(table)

    def report(rows: np.ndarray, what: str) -> None:
        if rows.any():
            first = table.index[rows].tolist()[0]
            problems.append(f"{what} ({rows.sum()} of the rows, first at index {first!r})")

    # The work is done on arrays: in pandas it would take several times as long as a small fit.
    given = {name: column.array for name, column in table.items()}
    trials: dict[Any, Any] = {name: np.full(count, v) for name, v in _DEFAULTS.items()} | given
    for name in BLOCK:
        report(pd.isna(trials[name]), f"{name!r} is empty: give every row a label")
    for name in [name for name in _NUMBERS if name in given]:
        empty, trials[name] = pd.isna(given[name]), _numbers(given[name])
        report(~empty & ~np.isfinite(trials[name]), f"{name!r} must hold finite numbers")
        if name == "perturbation":
            empty = empty & pd.isna(trials["clamp"])
        if name not in ("error", "hand", "clamp"):
            report(empty, f"{name!r} is empty: fill it in")
    for name in _FLAGS:
        trials[name] = np.asarray(trials[name])
        if trials[name].dtype != bool:
            flags = table[name].astype(str).str.strip().str.lower().map(_TRUTH).to_numpy(float)
            report(np.isnan(flags), f"{name!r} must be true or false, yes or no, or 1 or 0")
            trials[name] = flags == 1

    error, hand, exposure = trials["error"], trials["hand"], trials["exposure"]
    trials["perturbation"] = shift = _filled(trials["perturbation"], 0.0)
    with np.errstate(invalid="ignore"):  # infinities are reported above
        wrong = np.abs(error - hand - shift) > 1e-4 * np.nanmax(np.abs(error), initial=0)
        trials["error"], trials["hand"] = _filled(error, hand + shift), _filled(hand, error - shift)
        angle = trials["direction"] % 360
    report(wrong, "'error' is not 'hand' + 'perturbation': correct it, or drop one of the two")

    keys = [
        *(pd.factorize(table.get(name, trials[name]), sort=True)[0] for name in BLOCK),
        ~exposure,
    ]
    if "trial" not in given:
        trials["trial"] = _earlier(*keys) + 1
    report(
        (_earlier(*keys, trials["trial"]) > 0) & ~exposure,
        "'trial' repeats within a block: is a 'subject' or 'task' column missing or misnamed?",
    )
    report(
        (_earlier(*keys, angle) > 0) & exposure,
        "a direction has several exposure rows in one block: keep one",
    )
    if problems:
        raise ValueError("The trial table cannot be used:\n- " + "\n- ".join(problems))
    if (trials["trial"] % 1 == 0).all():
        trials["trial"] = trials["trial"].astype(int)
    order = np.lexsort([trials["trial"], *keys[::-1]])
    return pd.DataFrame({name: trials[name][order] for name in [*COLUMNS, *given]}, copy=False)


def _numbers(values: Any) -> np.ndarray:
    """Return floats, with NaN for whatever is not a number."""
    if not pd.api.types.is_numeric_dtype(values.dtype):
        values = pd.to_numeric(pd.Series(values), errors="coerce")
    return values.to_numpy(float, na_value=np.nan)


def _filled(values: np.ndarray, fill: np.ndarray | float) -> np.ndarray:
    return np.where(np.isnan(values), fill, values)


def _earlier(*keys: np.ndarray) -> np.ndarray:
    """Count, for each row, the rows before it that have the same keys."""
    order, place = np.lexsort(keys), np.arange(len(keys[0]))
    new = np.any([key[order] != key[order[place - 1]] for key in keys], axis=0)
    counts = np.empty_like(place)
    counts[order] = place - np.maximum.accumulate(place * new)
    return counts


def _column_problems(table: pd.DataFrame) -> list[str]:
    problems = [] if len(table) else ["it has no rows"]
    if "error" not in table and "hand" not in table:
        problems.append(f"it needs a column 'error' or 'hand', and has {table.columns.tolist()}")
    elif not {"error", "perturbation", "clamp"} & set(table):
        problems.append(
            "it has 'hand' but neither 'perturbation' nor 'clamp': rename the column that holds "
            "them, or set 'perturbation' to 0"
        )
    for name in table:
        if (meant := str(name).strip().lower()) in COLUMNS and meant not in table:
            problems.append(f"the column {name!r} would be ignored: rename it {meant!r}")
    return problems
