"""From a jump's markers to motion data, and the choice among kinds of motion data."""

from collections.abc import Iterable, Mapping
from os import PathLike

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from motorlib import signals
from motorlib._checks import check_choice
from motorlib._parallel import run_pieces
from motorlib._results import Result
from motorlib.variability.ridge import RidgeDecomposition
from motorlib.variability.validation import nested_error


class JumpMotion(Result):
    """One person's jumps, measured from markers. The last frame is that of release.

    Attributes
    ----------
    angles, velocities : (trials, 4, frames)
        Of foot, shank, thigh and trunk, from the horizontal, in rad and rad/s.
    back : (trials, 2, frames)
        The back marker's rise above standing (m), and its upward speed (m/s).
    rise : (trials,)
        The back marker's greatest rise, in metres.
    release : (trials,)
        In seconds.
    """

    angles: NDArray
    velocities: NDArray
    back: NDArray
    rise: NDArray
    release: NDArray

    def features(self, kind: str = "angles", frames: int = 4) -> NDArray:
        """Return one of the paper's three kinds of motion data, (trials, channels, frames).

        Parameters
        ----------
        kind
            ``"angles"``: q and dq/dt, 8 channels. ``"kinematics"``: sin q and its derivative, 8
            channels. ``"parabola"``: sin q and the products of its derivatives, 14 channels.
        frames
            How many to keep, ending at release.
        """
        if not 1 <= frames <= self.angles.shape[-1]:
            raise ValueError(f"frames must be 1 to the {self.angles.shape[-1]} that were measured.")
        angles, velocities = self.angles[..., -frames:], self.velocities[..., -frames:]
        lift, (i, j) = velocities * np.cos(angles), np.triu_indices(angles.shape[1])
        kinds = {
            "angles": [angles, velocities],
            "kinematics": [np.sin(angles), lift],
            "parabola": [np.sin(angles), lift[:, i] * lift[:, j]],
        }
        check_choice("kind", kind, kinds)
        return np.concatenate(kinds[kind], axis=1)


def measure_jumps(
    markers: ArrayLike, time: ArrayLike, *, frames: int = 12, cutoff: float = 10, order: int = 12
) -> JumpMotion:
    """Filter, find angles and velocities, and cut the frames before release, as the paper does.

    Parameters
    ----------
    markers : (trials, 5, 2, samples)
        Toe, ankle, knee, hip and back, horizontal and vertical, in metres. Each trial starts
        standing and passes its peak. A gap in the toe is refused; one elsewhere stays NaN.
    time : (samples,)
        In seconds.
    frames
        How many to keep.
    cutoff, order
        Of the filter: see `motorlib.signals.lowpass`.
    """
    if np.shape(markers)[1:-1] != (5, 2):
        raise ValueError(f"markers has shape {np.shape(markers)}; give (trials, 5, 2, samples).")
    smooth = signals.lowpass(markers, cutoff, time=time, order=order)
    release = signals.release(smooth[:, 0, 1], time=time)
    rise = smooth[:, -1:, 1] - smooth[:, -1:, 1, :1]
    positions = np.concatenate([signals.segment_angles(smooth), rise], axis=1)
    cut, rates = (
        signals.windows(x, release, frames, time=time)
        for x in (positions, signals.differentiate(positions, time=time))
    )
    back = np.stack([cut[:, -1], rates[:, -1]], axis=1)
    return JumpMotion(cut[:, :-1], rates[:, :-1], back, rise.max(axis=(1, 2)), release)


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
