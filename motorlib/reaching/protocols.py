"""What an experiment is made of: its settings, its phases and its agents. All of it is data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from math import inf
from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np

from motorlib._checks import check_choice

_MAY_BE_ZERO = {"position_gain", "velocity_gain", "noise_sd", "dropout", "tip_radius"}
_MAY_BE_ZERO |= {"distal_ratio", "learning_rate", "pretraining_steps", "ibv_steps", "target_height"}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Every choice in the simulation. The manuscript leaves most of them open.

    Attributes
    ----------
    hidden
        Hidden units of the network.
    learning_rate, updates
        Adam's rate, and its steps in each timestep of a reach.
    keep_moments
        Carry Adam's moments from one epoch to the next.
    noise_sd, dropout
        Standard deviation of the noise added to each hidden unit's output, and the chance that a
        unit is dropped. Both are drawn anew at each timestep.
    dt, position_gain, velocity_gain, max_speed
        The motor rule. A joint's next velocity is ``position_gain * (output angle - angle) / dt +
        velocity_gain * output velocity``, at most `max_speed` rad/s and cut short at its limits.
    start_upright
        Start each epoch upright and at rest, rather than as the last one ended.
    max_steps
        Timesteps after which a reach is given up.
    pretraining_steps, ibv_steps, ibv_every
        Timesteps of the first IBV epoch and of later ones, and the reaching epochs between them.
    lengths, tip_radius
        The four links and the tip, in metres.
    target_size, target_distance, target_height
        The cubes' side, and how far out and up their centres are, in metres.
    teacher, distal_ratio
        ``"posture"`` is one posture for each target, whose last hinge bends `distal_ratio` times as
        far as the one before. ``"pybullet"`` asks PyBullet's inverse kinematics at every timestep.
    contact
        Let the floor and the cube push back. This and PyBullet's teacher need that engine.
    lost_joint, regrow
        The hinge (1, 2 or 3) that amputation removes with its link, and whether the rest grow to
        the same total length.
    stroke_units
        Hidden units that a stroke silences.
    """

    hidden: int = 8
    learning_rate: float = 0.001
    updates: int = 1
    keep_moments: bool = True
    noise_sd: float = 0.0
    dropout: float = 0.0
    dt: float = 1 / 240
    position_gain: float = 0.1
    velocity_gain: float = 1.0
    max_speed: float = 5.0
    start_upright: bool = True
    max_steps: int = 1000
    pretraining_steps: int = 10_000
    ibv_steps: int = 1000
    ibv_every: int = 100
    lengths: tuple[float, ...] = (0.1, 0.5, 0.4, 0.3)
    tip_radius: float = 0.03
    target_size: float = 0.2
    target_distance: float = 0.8
    target_height: float = 0.5
    teacher: Literal["posture", "pybullet"] = "posture"
    distal_ratio: float = 1.0
    contact: bool = False
    lost_joint: int = 2
    regrow: bool = True
    stroke_units: int = 1

    def __post_init__(self) -> None:
        for f in fields(self):
            value = getattr(self, f.name)
            if f.type is bool and not isinstance(value, bool | np.bool_):
                raise ValueError(f"{f.name} must be True or False, not {value!r}.")
            if f.type in (int, float):
                _check_number(f.name, value, whole=f.type is int, zero=f.name in _MAY_BE_ZERO)
            if f.type in (bool, int, float):  # one type a field, so that the kernel compiles once
                object.__setattr__(self, f.name, f.type(value))
        if np.shape(self.lengths) != (4,) or not all(0 < x < inf for x in self.lengths):
            raise ValueError(f"lengths must be four positive numbers, not {self.lengths!r}.")
        object.__setattr__(self, "lengths", tuple(map(float, self.lengths)))
        if self.dropout >= 1:
            raise ValueError(f"dropout must be below 1, not {self.dropout}.")
        check_choice("teacher", self.teacher, ["posture", "pybullet"])
        check_choice("lost_joint", self.lost_joint, [1, 2, 3])

    def but(self, **changes: Any) -> Self:
        """Return a copy with some fields changed."""
        names = [f.name for f in fields(self)]
        for name in changes:
            check_choice("A setting", name, names)
        return replace(self, **changes)

    def target_position(self, azimuth: Any) -> np.ndarray:
        """Return the centres of targets at `azimuth` degrees: shape (..., 3), in metres."""
        angle = np.radians(np.asarray(azimuth, float))
        x, y = self.target_distance * np.cos(angle), self.target_distance * np.sin(angle)
        return np.stack([x, y, np.full_like(x, self.target_height)], axis=-1)


@dataclass(frozen=True)
class Phase:
    """A stretch of reaching epochs. A protocol is a sequence of phases.

    Attributes
    ----------
    name, epochs
        Its label in the results, and its length.
    targets
        Azimuths in degrees. Each epoch draws one at random.
    injury
        What befalls the agent as the phase begins. It lasts to the end of the protocol.
    """

    name: str
    epochs: int
    targets: Sequence[float] = (45, 135, -45)
    injury: Literal["amputation", "stroke"] | None = None

    def __post_init__(self) -> None:
        _check_number("epochs", self.epochs, whole=True, zero=False)
        targets = np.asarray(self.targets)
        if targets.ndim != 1 or not targets.size or not np.isfinite(targets).all():
            raise ValueError(f"targets must be a list of azimuths, not {self.targets!r}.")
        check_choice("injury", self.injury, ["amputation", "stroke", None])


@dataclass(frozen=True)
class Agent:
    """What an agent does besides the protocol's reaches.

    Attributes
    ----------
    name
        Its label in the results.
    before, between
        How it spends `Settings.pretraining_steps` timesteps at the start, and `Settings.ibv_steps`
        after every `Settings.ibv_every` reaches: on ``"ibv"``, on ``"extra"`` reaches, or not.
    changes
        The fields of `Settings` in which it differs from the other agents.
    """

    name: str
    before: Literal["ibv", "extra"] | None = None
    between: Literal["ibv", "extra"] | None = None
    changes: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ("before", "between"):
            check_choice(name, getattr(self, name), ["ibv", "extra", None])


def _check_number(name: str, value: Any, *, whole: bool, zero: bool) -> None:
    kind = Integral if whole else Real
    if not isinstance(value, kind) or not 0 <= float(value) < inf or (value == 0 and not zero):
        wanted = f"a {'whole ' * whole}number {'of 0 or more' if zero else 'above 0'}"
        raise ValueError(f"{name} must be {wanted}, not {value!r}.")


#: The manuscript's three experiments.
PROTOCOLS = {
    "novel-skill": (Phase("training", 600), Phase("novel", 200, (-135,)), Phase("return", 200)),
    "amputation": (Phase("training", 600), Phase("amputated", 600, injury="amputation")),
    "stroke": (Phase("training", 600), Phase("stroke", 3000, injury="stroke")),
}

#: The manuscript's three agents, and four controls.
AGENTS = {
    agent.name: agent
    for agent in [
        Agent("H0"),
        Agent("H1", before="ibv"),
        Agent("H2", before="ibv", between="ibv"),
        Agent("noise", changes={"noise_sd": 0.1}),
        Agent("dropout", changes={"dropout": 0.1}),
        Agent("practice", before="extra", between="extra"),
        Agent("seven units", before="ibv", changes={"hidden": 7}),
    ]
}
