"""The mode of a kernel density, compiled: a cross-validation needs tens of thousands."""

import numpy as np

from motorlib._jit import kernel


def density_mode(values: np.ndarray) -> float:
    """Return the peak of the Gaussian kernel density of `values`, with Scott's bandwidth."""
    values = np.array(values, dtype=float).ravel()
    if not len(values) or not np.isfinite(values).all():
        raise ValueError("A density needs at least one value, and all must be finite.")
    low, high = values.min(), values.max()
    if low == high:
        return float(low)
    return _peak(values, values.std(ddof=1) * len(values) ** -0.2, low, high)


@kernel
def _peak(values: np.ndarray, bandwidth: float, low: float, high: float) -> float:
    """Find the highest point in [low, high] of a Gaussian kernel density.

    Walks a grid of half bandwidths, and climbs by Newton's method wherever the slope turns down.
    """
    peak, highest, rising = low, 0.0, True
    for point in range(int(2 * (high - low) / bandwidth) + 2):
        x = low + 0.5 * point * bandwidth
        left, right = x - 0.5 * bandwidth, x
        for attempt in range(40):
            height = slope = bend = 0.0
            for value in values:
                u = (value - x) / bandwidth
                if abs(u) < 6:
                    bell = np.exp(-0.5 * u * u)
                    height, slope, bend = height + bell, slope + u * bell, bend + (u * u - 1) * bell
            if height > highest:
                peak, highest = x, height
            if attempt == 0:
                turned, rising = rising and slope <= 0, slope > 0
                if not turned or height < 0.8 * highest:
                    break
            left, right = (x, right) if slope > 0 else (left, x)
            if abs(slope) < 1e-6 * height:
                break
            x -= bandwidth * slope / bend
            if not left < x < right:
                x = 0.5 * (left + right)
    return peak
