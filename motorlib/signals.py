"""From raw recordings to trials: filtering, derivatives, angles, events and windows.

A signal is an array whose *last* axis is time, with its timestamps in seconds given as `time`, or
a pandas table with a row a sample and the seconds as its index. A table comes back as a table.

A gap is NaN, and stays NaN: only `interpolate` and `time_normalise` bridge one, and only up to the
length that the caller allows. What needs evenly spaced samples refuses uneven ones.
"""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike, NDArray

__all__ = [
    "differentiate",
    "interpolate",
    "lowpass",
    "release",
    "segment_angles",
    "time_normalise",
    "windows",
]


def lowpass(x: Any, cutoff: float, *, time: ArrayLike | None = None, order: int = 4) -> Any:
    """Apply a Butterworth filter forwards and backwards, so that nothing is delayed.

    Each stretch between gaps is filtered alone. One of at most ``3 * (order + 1)`` samples is too
    short, and becomes NaN with a warning. Values within a few ``1 / cutoff`` of a gap or of either
    end are less accurate than the rest.

    Parameters
    ----------
    x, time
        An evenly sampled signal, (..., samples), and its seconds.
    cutoff
        In Hz. The two passes together halve the amplitude at this frequency.
    order
        Of each pass. Second-order sections keep high orders stable.
    """
    values, time = _unpack(x, time)
    rate, padding = 1 / _even_step(time), 3 * (order + 1)
    if not 0 < cutoff < rate / 2 or order < 1:
        raise ValueError(f"Give a positive order, and a cutoff between 0 and {rate / 2:.4g} Hz.")
    if len(time) <= padding:
        raise ValueError(
            f"Order {order} needs over {padding} samples, and there are {len(time)}. "
            "Filter before cutting windows, or lower the order."
        )
    sections = scipy.signal.butter(order, cutoff, fs=rate, output="sos")
    rows = values.reshape(-1, len(time))
    smooth = scipy.signal.sosfiltfilt(sections, rows, padlen=padding)
    lost = 0
    for row in np.flatnonzero(np.isnan(rows).any(axis=1)):
        smooth[row] = np.nan
        for stretch in np.ma.clump_unmasked(np.ma.masked_invalid(rows[row])):
            piece = rows[row, stretch]
            if len(piece) > padding:
                smooth[row, stretch] = scipy.signal.sosfiltfilt(sections, piece, padlen=padding)
            else:
                lost += len(piece)
    if lost:
        warnings.warn(
            f"{lost} samples between gaps were too few to filter, and are now NaN. "
            "Bridge short gaps first with interpolate(..., max_gap=).",
            stacklevel=2,
        )
    return _like(x, smooth.reshape(values.shape))


def differentiate(x: Any, *, time: ArrayLike | None = None) -> Any:
    """Return the rate of change per second, by central differences.

    The samples on either side of a gap become NaN too.

    Parameters
    ----------
    x, time
        An evenly sampled signal, (..., samples), and its seconds. Filter it first.
    """
    values, time = _unpack(x, time)
    slope = np.gradient(values, _even_step(time), axis=-1, edge_order=2 if len(time) > 2 else 1)
    slope[np.isnan(values)] = np.nan
    return _like(x, slope)


def interpolate(
    x: Any, at: ArrayLike, *, time: ArrayLike | None = None, max_gap: float | None = None
) -> Any:
    """Read a signal at other times, along straight lines between its samples.

    This evens out timestamps and bridges short gaps. Filter first if `at` is the coarser.

    Parameters
    ----------
    x, time
        A signal, (..., samples), and its seconds.
    at
        The new times, in seconds. Those outside the recording get NaN.
    max_gap
        Times between two known samples further apart than this, in seconds, get NaN. The default
        is 1.5 median steps, which allows for jitter and bridges no missing sample.
    """
    values, time = _unpack(x, time)
    at, step = np.atleast_1d(np.asarray(at, dtype=float)), np.median(np.diff(time))
    longest, rounding = 1.5 * step if max_gap is None else max_gap, 1e-6 * step
    rows = values.reshape(-1, len(time))
    result, last = np.full((len(rows), len(at)), np.nan), np.array([])
    for row, known in enumerate(~np.isnan(rows)):
        if not np.array_equal(known, last):  # neighbouring channels mostly share their gaps
            last, edges = known, np.r_[-np.inf, time[known], np.inf]
            before = edges[np.searchsorted(time[known], at + rounding)]
            after = edges[np.searchsorted(time[known], at - rounding) + 1]
            safe = np.isfinite(after - before) & (after - before <= longest + rounding)
        if known.any():
            result[row, safe] = np.interp(at[safe], time[known], rows[row, known])
    return _like(x, result.reshape(*values.shape[:-1], len(at)), at)


def segment_angles(markers: ArrayLike) -> NDArray:
    """Return the angle from the horizontal of the segment from each marker to the next.

    Parameters
    ----------
    markers
        (..., markers, 2, samples): horizontal and vertical positions along a chain.

    Returns
    -------
    ndarray
        (..., markers - 1, samples), in radians anticlockwise, with no jumps of 2π within a row.
        Differences between neighbouring segments are the joint angles.
    """
    markers = np.asarray(markers, dtype=float)
    if markers.ndim < 3 or markers.shape[-2] != 2 or markers.shape[-3] < 2:
        raise ValueError(
            f"markers has shape {markers.shape}; it must be (..., markers, 2, samples), with at "
            "least two markers. From three dimensions, keep the two axes of the plane."
        )
    segments = np.diff(markers, axis=-3)
    angles = np.arctan2(segments[..., 1, :], segments[..., 0, :])
    # A row that spans less than half a turn cannot hold a jump. One with a gap is looked at too.
    for row in map(tuple, np.argwhere(~(np.ptp(angles, axis=-1) < np.pi))):
        known = ~np.isnan(angles[row])
        angles[row][known] = np.unwrap(angles[row][known])
    return angles


def release(height: Any, *, time: ArrayLike | None = None, fraction: float = 0.1) -> Any:
    """Find when a marker sets off for its peak, as a toe does at take-off.

    Parameters
    ----------
    height, time
        The marker's height, (..., samples), starting at rest, and its seconds.
    fraction
        The threshold, as a fraction of the rise from the first sample to the peak.

    Returns
    -------
    float or ndarray
        (...,): the time of the first sample of the stretch above the threshold that holds the
        peak. NaN if the marker never rises, or has a gap, which could hide the peak.
    """
    if not 0 < fraction < 1:
        raise ValueError(f"fraction is {fraction}; it must lie between 0 and 1.")
    values, time = _unpack(height, time)
    rise, samples = values - values[..., :1], np.arange(len(time))
    peak, top = rise.argmax(axis=-1, keepdims=True), rise.max(axis=-1, keepdims=True)
    last_below = np.where((rise <= fraction * top) & (samples < peak), samples, 0).max(axis=-1)
    return np.where(top[..., 0] > 0, time[last_below + 1], np.nan)[()]


def windows(x: Any, events: ArrayLike, frames: int, *, time: ArrayLike | None = None) -> NDArray:
    """Cut out the samples that lead up to each event.

    Parameters
    ----------
    x, time
        One evenly sampled recording, a table or (channels, samples), and its seconds. Or a
        recording for each event: a list of tables, or (trials, channels, samples).
    events
        (trials,), in seconds. A window ends on the last sample at or before its event.
    frames
        The number of samples in a window.

    Returns
    -------
    ndarray
        (trials, channels, frames). Gaps stay NaN.
    """
    events = np.atleast_1d(np.asarray(events, dtype=float))
    if isinstance(x, list | tuple):
        recordings = [(v, t, _even_step(t)) for v, t in _unpack_trials(x, time)]
    else:
        values, time = _unpack(x, time)
        step = _even_step(time)
        trials = values if values.ndim > 2 else [np.atleast_2d(values)] * len(events)
        recordings = [(trial, time, step) for trial in trials]
    if len(recordings) != len(events) or not len(events) or frames < 1:
        raise ValueError(
            f"There are {len(events)} events for {len(recordings)} trials, and {frames} frames. "
            "Give one event a trial, and at least one frame."
        )
    stops = [
        np.searchsorted(t, event + 1e-6 * step) if event < t[-1] + step else 0
        for (_, t, step), event in zip(recordings, events, strict=True)
    ]
    if outside := [trial for trial, stop in enumerate(stops) if stop < frames]:
        raise ValueError(
            f"The events of trials {outside} (counted from 0) are NaN, after the recording, or "
            f"within its first {frames} samples. Leave them out, or shorten the window."
        )
    return np.stack([r[0][..., n - frames : n] for r, n in zip(recordings, stops, strict=True)])


def time_normalise(
    trials: Sequence[Any], frames: int = 101, *, max_gap: float | None = None
) -> NDArray:
    """Stretch trials of unequal length to one length, from 0 to 100% of each.

    Durations are lost, so take derivatives first.

    Parameters
    ----------
    trials
        Tables with the same columns, or evenly sampled arrays of (channels, samples).
    frames
        The number of frames in the result.
    max_gap
        As in `interpolate`: in seconds for tables, and in samples for arrays.

    Returns
    -------
    ndarray
        (trials, channels, frames).
    """
    if frames < 2:
        raise ValueError(f"frames is {frames}; a trial needs at least its two ends.")
    timed = [t if _is_table(t) else pd.DataFrame(np.transpose(t)) for t in trials]
    return np.stack(
        [
            interpolate(values, np.linspace(time[0], time[-1], frames), time=time, max_gap=max_gap)
            for values, time in _unpack_trials(timed, None)
        ]
    )


def _is_table(x: Any) -> bool:
    return isinstance(x, pd.DataFrame | pd.Series)


def _unpack(x: Any, time: ArrayLike | None) -> tuple[NDArray, NDArray]:
    """Return the values with time last, and the checked timestamps."""
    if time is None and not _is_table(x):
        raise ValueError("An array needs time=, the seconds of its samples: np.arange(n) / rate.")
    values = x.to_numpy(dtype=float).T if _is_table(x) else np.asarray(x, dtype=float)
    time = np.asarray(x.index if time is None else time, dtype=float)
    if time.shape != values.shape[-1:] or time.size < 2:
        raise ValueError(
            f"There are {time.size} timestamps for a signal of shape {values.shape}. "
            "Time must be its last axis, with at least two samples."
        )
    if (wrong := np.flatnonzero(~(np.diff(time) > 0))).size:
        raise ValueError(
            f"Time does not increase after sample {wrong[0]}. Sort the samples, and drop repeats."
        )
    if np.isinf(values).any():
        raise ValueError("The signal holds infinite values. Mark missing samples with NaN.")
    return values, time


def _unpack_trials(trials: Sequence[Any], time: ArrayLike | None) -> list[tuple[NDArray, NDArray]]:
    unpacked = [(np.atleast_2d(v), t) for v, t in (_unpack(trial, time) for trial in trials)]
    if not unpacked:
        raise ValueError("There are no trials. Give at least one.")
    names = [
        list(getattr(x, "columns", range(len(v))))
        for x, (v, _) in zip(trials, unpacked, strict=True)
    ]
    if odd := [trial for trial, channels in enumerate(names) if channels != names[0]]:
        raise ValueError(
            f"Trials {odd} (counted from 0) differ from the first in their channels. "
            "Give all the same channels in the same order, with time last in an array."
        )
    return unpacked


def _even_step(time: NDArray) -> float:
    """Return the sampling step. Rounded timestamps pass, and one dropped frame does not."""
    grid, step = np.linspace(time[0], time[-1], len(time), retstep=True)
    if np.abs(time - grid).max() > step / 4:
        steps = np.diff(time)
        raise ValueError(
            f"The samples are unevenly spaced, from {steps.min():.3g} to {steps.max():.3g} s "
            "apart. Put them on an even grid with motorlib.signals.interpolate."
        )
    return float(step)


def _like(x: Any, values: NDArray, time: NDArray | None = None) -> Any:
    """Return `values` as the kind of thing that `x` is."""
    if not _is_table(x):
        return values
    index = x.index if time is None else pd.Index(time, name=x.index.name)
    if isinstance(x, pd.Series):
        return pd.Series(values, index, name=x.name)
    return pd.DataFrame(values.T, index, x.columns)
