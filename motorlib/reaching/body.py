"""The finger: its links, its limits, and its forward and inverse kinematics."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
import scipy
from numpy.typing import ArrayLike

from motorlib.reaching import _kernel
from motorlib.reaching.protocols import Settings


@dataclass(frozen=True)
class Finger:
    """A base that turns about the vertical, and three hinges that bend by up to a right angle.

    With every angle at 0 the finger stands upright.

    Attributes
    ----------
    lengths
        The link that follows each joint, in metres. A lost joint has length 0 and cannot move.
    """

    lengths: tuple[float, ...] = Settings.lengths

    @property
    def present(self) -> np.ndarray:
        """Whether each of the four joints is there."""
        return np.array(self.lengths) > 0

    @property
    def limits(self) -> np.ndarray:
        """The joints' lower and upper limits: shape (2, 4), in radians."""
        return np.pi * np.array([[-1, 0, 0, 0], [1, 0.5, 0.5, 0.5]]) * self.present

    def amputated(self, joint: int = Settings.lost_joint, regrow: bool = True) -> Self:
        """Return the finger without a joint and its link; with `regrow`, as long as before."""
        lengths = np.array(self.lengths) * (np.arange(4) != joint)
        scale = sum(self.lengths) / lengths.sum() if regrow else 1
        return type(self)(tuple((scale * lengths).tolist()))

    def tip(self, angles: ArrayLike) -> np.ndarray:
        """Return the tip's position, (..., 3) in metres, from angles, (..., 4) in radians."""
        angles = np.asarray(angles, float)
        if angles.shape[-1:] != (4,):
            raise ValueError(f"angles must have shape (..., 4), not {angles.shape}.")
        return np.stack(_kernel.tip(self.lengths, np.moveaxis(angles, -1, 0)), axis=-1)

    def skeleton(self, angles: ArrayLike) -> np.ndarray:
        """Return the base and the far end of each link: shape (..., 5, 3), in metres."""
        stumps = np.tri(5, 4, -1) * self.lengths
        return np.stack([Finger(tuple(stump)).tip(angles) for stump in stumps], axis=-2)

    def posture(self, point: ArrayLike, distal_ratio: float = 1.0) -> np.ndarray:
        """Return four angles, within the limits, that put the tip on `point` (metres).

        Of the many such postures, this is the one whose last hinge bends `distal_ratio` times as
        far as the one before.
        """
        x, y, z = np.asarray(point, float)
        return np.array([np.arctan2(y, x), *_bends(self, np.hypot(x, y), z, distal_ratio)])


@lru_cache(maxsize=1024)
def _bends(finger: Finger, out: float, up: float, distal_ratio: float) -> tuple[float, ...]:
    """Curl the finger until it spans the distance to the point, then tilt it on to the point."""
    base, first, *_ = np.flatnonzero(finger.present)
    curl = np.array([0, 0, 1, distal_ratio if finger.present.all() else 1]) * finger.present
    curl[first] = 0
    wanted = complex(up - finger.lengths[base], out)  # its argument is the tilt from the vertical

    def span(bend: float) -> complex:
        x, _, z = finger.tip(bend * curl)
        return complex(z - finger.lengths[base], x)

    most = np.pi / 2 / max(curl.max(), 1)
    if abs(span(most)) <= abs(wanted) <= abs(span(0)):
        bend = scipy.optimize.brentq(lambda bend: abs(span(bend)) - abs(wanted), 0, most)
        angles = bend * curl
        angles[first] = np.angle(wanted / span(bend))
        if 0 <= angles[first] <= np.pi / 2:
            return tuple(angles[1:])
    raise ValueError(
        f"Links of {np.round(finger.lengths, 3).tolist()} m cannot reach {out:.3g} m out and "
        f"{up:.3g} m up within their limits. Move the target, or change lengths or distal_ratio."
    )
