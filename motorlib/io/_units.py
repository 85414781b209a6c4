"""Markers as columns, and the units that files use."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd

from motorlib.io._files import numbered

_METRES = {"mm": 1e-3, "cm": 1e-2, "dm": 0.1, "m": 1.0, "in": 0.0254, "ft": 0.3048}
_SPELLINGS = {"millimeter": "mm", "centimeter": "cm", "meter": "m", "inch": "in", "inche": "in"}
_SI = {unit: (factor, "m") for unit, factor in _METRES.items()} | {
    "deg": (np.pi / 180, "rad"),
    "degree": (np.pi / 180, "rad"),
    "°": (np.pi / 180, "rad"),
    "deg/s": (np.pi / 180, "rad/s"),
    "mm/s": (1e-3, "m/s"),
    "mm/s^2": (1e-3, "m/s^2"),
    "nmm": (1e-3, "N m"),
    "nmm/kg": (1e-3, "N m/kg"),
    "nm": (1.0, "N m"),
}


@cache
def _key(unit: str) -> str:
    word = unit.lower().translate(str.maketrans("", "", " .*-·")).replace("metre", "meter")
    singular = word.removesuffix("s")
    return _SPELLINGS.get(singular, singular if singular == "degree" else word)


def length_unit(unit: str) -> str:
    """Return the short name of a unit of length, or refuse it."""
    if _key(unit) not in _METRES:
        raise ValueError(f"its unit of length is {unit!r}. Pass unit= one of {list(_METRES)}.")
    return _key(unit)


def from_points(
    time: np.ndarray, points: np.ndarray, labels: Sequence[str], units: Sequence[str]
) -> pd.DataFrame:
    """Spread (frames, points, 3) over columns. A marker at exactly the origin was not seen."""
    markers = np.array([unit in _METRES for unit in units], dtype=bool)
    points = np.where(((points == 0).all(axis=2) & markers)[..., None], np.nan, points)
    labels = numbered(label or "unnamed" for label in labels)
    names = [f"{label}_{axis}" for label in labels for axis in "xyz"]
    table = pd.DataFrame(points.reshape(len(time), -1), time, names)
    table.attrs["units"] = dict(zip(names, np.repeat(units, 3).tolist(), strict=True))
    return table


def to_si(table: pd.DataFrame, units: dict[str, str]) -> pd.DataFrame:
    """Convert the columns whose units are known, and note their new units in the attrs."""
    si = {name: _SI.get(_key(unit), (1.0, unit)) for name, unit in units.items() if unit}
    result = table * np.array([si[name][0] if name in si else 1.0 for name in table])
    result.attrs = table.attrs | {"units": {name: unit for name, (_, unit) in si.items()}}
    return result
