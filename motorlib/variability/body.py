"""A jumping body of four links in the sagittal plane: foot, shank, thigh and trunk.

A *state* is the four segment angles from the horizontal (rad) and their velocities (rad/s) at
take-off. It fixes the whole jump. The model is kinematic: it has masses, but no muscles.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

GRAVITY = 9.8
#: Segment angles when standing, facing the positive horizontal axis.
STANDING = np.radians([155, 90, 90, 90])
#: Each segment's share of the body's mass. The trunk carries the head and the crossed arms.
_MASS = np.array([0.03, 0.09, 0.20, 0.68])
#: How much of each link lifts the centre of mass: all for the segments above it, half for itself.
_LEVER = np.cumsum(_MASS[::-1])[::-1] - _MASS / 2
#: Seconds over which the segments gather speed before take-off (the foot last), and lose it after.
_PUSH, _BRAKE = np.array([0.05, 0.12, 0.12, 0.12]), 0.06


def parabolic_height(position: ArrayLike, velocity: ArrayLike) -> NDArray:
    """Return the peak (m) of a point let go at a height (m) and upward speed (m/s): equation 9."""
    return np.asarray(position) + np.square(velocity) / (2 * GRAVITY)


def back_kinematics(state: ArrayLike, lengths: ArrayLike) -> NDArray:
    """Return the height of the back above the toe, and its rate of change: equations 10 and 11.

    Parameters
    ----------
    state : (..., 8)
        Four segment angles and their velocities.
    lengths : (..., 4)
        Of the segments, in metres.

    Returns
    -------
    (..., 2)
        In m and m/s.
    """
    angles, velocities = np.split(np.asarray(state), 2, axis=-1)
    return np.stack([_top(angles, lengths), np.vecdot(velocities * np.cos(angles), lengths)], -1)


def jump_rise(state: ArrayLike, lengths: ArrayLike) -> NDArray:
    """Return how far the back rises above standing, in metres: the jumper's true task function.

    The centre of mass flies on a parabola, and the back rides on it in the posture in which the
    segments come to rest. The arguments are those of `back_kinematics`.
    """
    state, lengths = np.asarray(state), np.asarray(lengths)
    centre = back_kinematics(state, lengths * _LEVER)
    above_centre = _top(state[..., :4] + _BRAKE * state[..., 4:], lengths * (1 - _LEVER))
    return parabolic_height(centre[..., 0], centre[..., 1]) + above_centre - _top(STANDING, lengths)


def rise_gradient(state: NDArray, lengths: NDArray) -> NDArray:
    """Return the derivative of `jump_rise` by each element of the state, (..., 8)."""
    (angles, velocities), levers = np.split(state, 2, axis=-1), lengths * _LEVER
    to_peak = back_kinematics(state, levers)[..., 1:] / GRAVITY
    posture = (lengths - levers) * np.cos(angles + _BRAKE * velocities)
    by_angle = levers * (np.cos(angles) - to_peak * velocities * np.sin(angles)) + posture
    return np.concatenate([by_angle, to_peak * levers * np.cos(angles) + _BRAKE * posture], -1)


def marker_paths(states: NDArray, lengths: NDArray, time: NDArray) -> NDArray:
    """Return toe, ankle, knee, hip and back, (trials, 5, 2, samples), in metres.

    `time`, (trials, samples), is in seconds from take-off. The body stands until -0.8 s, crouches,
    and pushes off with its toe at the origin; then its centre of mass falls freely.
    """
    t = time[:, None]
    angles, velocities = np.split(states[..., None], 2, axis=1)
    span = np.where(t < 0, _PUSH[:, None], _BRAKE)
    push = angles + velocities * span * np.tanh(t / span)
    crouched = np.sin(np.pi / 2 * np.clip((t + 0.8) / 0.5, 0, 1)) ** 2
    path = STANDING[:, None] + crouched * (push - STANDING[:, None])
    links = lengths[:, None, None] * np.stack([np.cos(path), np.sin(path)], axis=2)

    levers = _LEVER * lengths
    start = levers @ np.stack([np.cos(angles), np.sin(angles)], axis=1)
    speed = levers @ (velocities[:, None] * np.stack([-np.sin(angles), np.cos(angles)], axis=1))
    centre = start + speed * t - np.array([[0], [GRAVITY / 2]]) * t**2
    toe = (centre - np.einsum("s,tsxf->txf", _LEVER, links)) * (t > 0)
    toe[:, 1] = toe[:, 1].clip(min=0)  # the floor
    return np.concatenate([toe[:, None], links], axis=1).cumsum(axis=1)


def _top(angles: NDArray, lengths: ArrayLike) -> NDArray:
    return np.vecdot(np.sin(angles), lengths)
