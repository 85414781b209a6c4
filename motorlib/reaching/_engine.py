"""What an engine is asked to do, and the compiled one."""

from collections import namedtuple
from dataclasses import fields
from typing import NamedTuple

import numpy as np

from motorlib.reaching._kernel import BIAS, BLOCK, OUTGOING, WEIGHTS, train
from motorlib.reaching.body import Finger
from motorlib.reaching.protocols import Settings

_NUMERIC = [f.name for f in fields(Settings) if f.type in (bool, int, float)]
_Numbers = namedtuple("_Numbers", _NUMERIC)  # type: ignore[misc]  # Settings as numba takes them


class Log(NamedTuple):
    """The record of some epochs. An engine is given the first two fields, and fills the others."""

    limit: int  # timesteps allowed in an epoch
    record: np.ndarray  # (epochs,) whether to add its timesteps to the trace
    steps: np.ndarray  # (epochs,)
    reached: np.ndarray  # (epochs,)
    loss: np.ndarray  # (epochs,) the mean over timesteps; infinite if the run diverged
    weights: np.ndarray  # (epochs, parameters) the mean over timesteps
    active: np.ndarray  # (epochs, hidden) whether the unit ever responded
    trace: np.ndarray  # (timesteps, 9 or more) loss, angles, velocities and perhaps weights


class CompiledEngine:
    """Keeps the kernel's memory between calls. `PyBulletEngine` does the same job readably."""

    def __init__(self, settings: Settings, weights: np.ndarray, rng: np.random.Generator) -> None:
        self.numbers, self.rng = _Numbers(*(getattr(settings, name) for name in _NUMERIC)), rng
        block, lane = np.divmod(np.arange(settings.hidden), 8)
        first, last = block * BLOCK, (block[-1] + 1) * BLOCK
        self.index = np.array(  # the row and lane of each of PyTorch's parameters
            [
                *((row + i, at) for row, at in zip(first, lane, strict=True) for i in range(8)),
                *zip(first + BIAS, lane, strict=True),
                *((row, i) for i in range(8) for row in first + OUTGOING + lane),
                *((last, i) for i in range(8)),
            ]
        )
        self.net, self.counts = np.zeros((last + 1, 4, 8), np.float32), np.zeros(2)
        self.net[self.index[:, 0], WEIGHTS, self.index[:, 1]] = weights

    def embody(self, finger: Finger) -> None:
        """Give the network a new finger, upright and at rest."""
        channels = np.tile(finger.present, (1, 2)).astype(np.float32)
        self.body = (np.array(finger.lengths), *finger.limits, channels)
        self.memory = (self.net, self.index, self.counts, np.zeros(4), np.zeros_like(channels))

    def train(self, centres: np.ndarray, postures: np.ndarray, alive: np.ndarray, log: Log) -> None:
        """Run an epoch for each target's centre and posture, which are NaN for an IBV epoch."""
        train(self.memory, self.numbers, self.body, alive, centres, postures, log, self.rng)

    def close(self) -> None:
        """There is nothing to release."""
