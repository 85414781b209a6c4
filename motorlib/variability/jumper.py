"""Simulated people in Furuki and Takiyama's three experiments.

The schedules are the paper's. Bodies, noise and learning are plausible round numbers, fitted to
no data, so the simulation can test a method but says nothing about people.
"""

from dataclasses import field
from os import PathLike

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from motorlib._checks import check_choice
from motorlib._parallel import run_pieces
from motorlib._results import Result
from motorlib.variability.body import jump_rise, marker_paths, rise_gradient
from motorlib.variability.motion import JumpMotion, measure_jumps

_RATE = 120  # Hz
_TIME = np.arange(-100, 44) / _RATE
_BASELINE_TRIALS, _TARGETS, _PERTURBATION = 50, [0.40, 0.45, 0.50, 0.55, 0.60], 0.05
_LENGTHS = np.array([0.16, 0.41, 0.42, 0.36])
_TYPICAL = np.r_[np.radians([132, 66, 116, 78]), -6, 3.5, -3.5, 2]  # a take-off state
_MOTOR_SD = np.repeat([0.03, 0.3], 4)  # rad and rad/s


class Jumps(Result):
    """One simulated session of every subject, with the truth that an experiment never shows.

    Attributes
    ----------
    table
        A row a jump: ``subject``, ``phase`` (baseline or learning), ``trial`` (from 1 in each
        phase), and ``target``, ``perturbation``, ``height`` and ``error`` as fractions of the
        subject's best jump. The error is the target minus the height shown, which is the true
        height plus the perturbation.
    states : (subjects, trials, 8)
        The segment angles (rad) and their velocities (rad/s) at take-off.
    gradients : (subjects, 8)
        The true task-relevant direction: metres of rise per unit of state, for a jump of 50%.
    lengths : (subjects, 4)
        Of foot, shank, thigh and trunk, in metres.
    best : (subjects,)
        The rise of each subject's best jump, in metres.
    time : (samples,)
        The cameras' clock, in seconds from the cue to jump.
    """

    table: pd.DataFrame
    states: NDArray
    gradients: NDArray
    lengths: NDArray
    best: NDArray
    time: NDArray
    _marker_seeds: NDArray = field(repr=False)

    def markers(self, subject: int, *, noise_sd: float = 0.001) -> NDArray:
        """Film one subject at 120 Hz, with `noise_sd` metres of error in each coordinate.

        Returns toe, ankle, knee, hip and back, (trials, 5, 2, samples), in metres.
        """
        return _film(*self._subject(subject), noise_sd)

    def measure(
        self,
        *,
        noise_sd: float = 0.001,
        n_jobs: int | None = None,
        progress: bool = True,
        cache_dir: str | PathLike[str] | None = None,
    ) -> list[JumpMotion]:
        """Pass each subject's `markers` through `measure_jumps`, as if they were recorded."""
        pieces = [(*self._subject(subject), noise_sd) for subject in range(len(self.states))]
        return run_pieces(_measure, pieces, n_jobs, progress, cache_dir)

    def _subject(self, subject: int) -> tuple[NDArray, NDArray, int]:
        return self.states[subject], self.lengths[subject], int(self._marker_seeds[subject])


def simulate_jumps(
    experiment: int = 1,
    *,
    subjects: int = 13,
    day: int = 1,
    learning_rate: float = 0.3,
    compensation: float = 0.5,
    exploration: float = 1.0,
    seed: int = 0,
) -> Jumps:
    """Simulate 50 baseline jumps to five targets, and then an experiment's jumps to 50%.

    A subject aims at the target plus a correction, by scaling the segments' speeds. Noise,
    correlated across segments and independent across trials, is added to that take-off state.

    Parameters
    ----------
    experiment
        1: 96 trials, every fifth perturbed by ±0.05. 2: 10 unperturbed trials, a ramp of 10, and
        10 at its top. 3: 5 unperturbed trials, 15 perturbed, 10 unperturbed, and 15 reversed.
    subjects
        How many. Their first perturbations alternate in sign.
    day
        Even days reverse the perturbation. The paper ran experiment 2 on days 1 and 2.
    learning_rate
        The fraction of each error that is added to the correction; 0 is a non-learner.
    compensation
        The fraction of the noise along the task-relevant direction that covariation cancels.
    exploration
        Multiplies the noise along that direction, from the trial after a perturbation comes on
        abruptly until it goes. With 1, the noise never changes.
    seed
        The same seed gives the same bodies in every experiment, and the same random draws
        whatever the three settings above.
    """
    check_choice("experiment", experiment, [1, 2, 3])
    if not (subjects >= 1 and 0 <= learning_rate <= 1 and 0 <= compensation <= 1):
        raise ValueError("Give at least 1 subject, and learning_rate and compensation from 0 to 1.")
    if not 0 <= exploration <= 4:
        raise ValueError("exploration must be from 0 to 4; with more, some jumps would not lift.")
    people = [_person(np.random.default_rng([seed, s])) for s in range(subjects)]
    lengths, style, best, mixing = map(np.array, zip(*people, strict=True))
    rngs = [np.random.default_rng([seed, s, experiment, day]) for s in range(subjects)]
    schedules = [_schedule(experiment, (-1) ** (s + day + 1), rng) for s, rng in enumerate(rngs)]
    target, perturbation, exploring = map(np.array, zip(*schedules, strict=True))
    trials = target.shape[1]

    gradients = rise_gradient(_aim(style, lengths, best / 2), lengths)
    direction = gradients * _MOTOR_SD
    direction /= np.linalg.norm(direction, axis=1, keepdims=True)
    noise = np.array([rng.standard_normal((trials, mixing.shape[1])) for rng in rngs]) @ mixing
    gain = (1 - compensation) * np.where(exploring, exploration, 1)
    noise += (gain[..., None] - 1) * (noise @ direction[..., None]) * direction[:, None]

    states, height, correction = noise * _MOTOR_SD, np.empty_like(target), np.zeros(subjects)
    for t in range(trials):
        states[:, t] += _aim(style, lengths, best * (target[:, t] + correction))
        height[:, t] = jump_rise(states[:, t], lengths) / best
        correction += learning_rate * (target[:, t] - height[:, t] - perturbation[:, t])

    subject, trial = np.indices(target.shape).reshape(2, -1)
    learning = trial >= _BASELINE_TRIALS
    table = {
        "subject": subject,
        "phase": np.where(learning, "learning", "baseline"),
        "trial": trial + 1 - _BASELINE_TRIALS * learning,
        "target": target.ravel(),
        "perturbation": perturbation.ravel(),
        "height": height.ravel(),
        "error": (target - height - perturbation).ravel(),
    }
    marker_seeds = np.array([rng.integers(2**63) for rng in rngs])
    return Jumps(pd.DataFrame(table), states, gradients, lengths, best, _TIME.copy(), marker_seeds)


def _person(rng: np.random.Generator) -> tuple[NDArray, NDArray, float, NDArray]:
    """Draw segment lengths, a style of take-off, the best rise, and what mixes the noise."""
    lengths = _LENGTHS * rng.uniform(0.92, 1.08)
    style = _TYPICAL + rng.uniform(-1.5, 1.5, 8) * _MOTOR_SD
    # Three sources shared by all variables, and one more of each variable's own.
    mixing = np.vstack([rng.standard_normal((3, 8)), np.eye(8)])
    return lengths, style, rng.uniform(0.38, 0.52), mixing / np.linalg.norm(mixing, axis=0)


def _schedule(experiment: int, sign: int, rng: np.random.Generator) -> tuple[NDArray, ...]:
    """Return each trial's target and perturbation, and whether an abrupt one is being felt."""
    targets = rng.permuted(np.tile(_TARGETS, (_BASELINE_TRIALS // 5, 1)), axis=1).ravel()
    if experiment == 1:
        shape = np.zeros(96)
        shape[1:95:5] = rng.permutation(np.resize([1, -1], 19))
    elif experiment == 2:
        shape = np.r_[np.zeros(10), np.arange(1, 11) / 10, np.ones(10)]
    else:
        shape = np.repeat([0, 1, 0, -1], [5, 15, 10, 15])
    perturbation = np.r_[np.zeros(_BASELINE_TRIALS), sign * _PERTURBATION * shape + 0.0]
    felt = (experiment == 3) & (perturbation != 0) & (np.roll(perturbation, 1) != 0)
    return np.r_[targets, np.full(len(shape), 0.5)], perturbation, felt


def _aim(style: NDArray, lengths: NDArray, rise: NDArray) -> NDArray:
    """Scale each subject's take-off velocities, by Newton's method, to reach a rise."""
    state, speeds = style.copy(), style * np.repeat([0, 1], 4)
    for _ in range(3):
        slope = np.vecdot(rise_gradient(state, lengths), speeds)
        state += ((rise - jump_rise(state, lengths)) / slope)[:, None] * speeds
    return state


def _film(states: NDArray, lengths: NDArray, seed: int, noise_sd: float) -> NDArray:
    rng = np.random.default_rng(seed)
    takeoff = rng.uniform(-0.025, 0.025, (len(states), 1))  # never locked to the cameras' frames
    paths = marker_paths(states, lengths, _TIME - takeoff)
    return paths + rng.normal(0, noise_sd, paths.shape)


def _measure(states: NDArray, lengths: NDArray, seed: int, noise_sd: float) -> JumpMotion:
    return measure_jumps(_film(states, lengths, seed, noise_sd), _TIME)
