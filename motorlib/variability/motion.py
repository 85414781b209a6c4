"""From a jump's markers to motion data."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from motorlib import signals
from motorlib._checks import check_choice
from motorlib._results import Result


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
