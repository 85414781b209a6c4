"""Which part of the variability of a movement matters to its task."""

from motorlib.variability.body import back_kinematics, jump_rise, parabolic_height
from motorlib.variability.components import Components, principal_components
from motorlib.variability.costs import TNC, tnc
from motorlib.variability.jumper import Jumps, simulate_jumps
from motorlib.variability.manifolds import GEM, UCM, gem, ucm
from motorlib.variability.motion import JumpMotion, measure_jumps
from motorlib.variability.projection import Parts, Variability, project, split_variance
from motorlib.variability.ridge import RidgeDecomposition
from motorlib.variability.validation import (
    PermutationTest,
    compare_features,
    nested_error,
    nested_predictions,
    permutation_test,
)

__all__ = [
    "GEM",
    "TNC",
    "UCM",
    "Components",
    "JumpMotion",
    "Jumps",
    "Parts",
    "PermutationTest",
    "RidgeDecomposition",
    "Variability",
    "back_kinematics",
    "compare_features",
    "gem",
    "jump_rise",
    "measure_jumps",
    "nested_error",
    "nested_predictions",
    "parabolic_height",
    "permutation_test",
    "principal_components",
    "project",
    "simulate_jumps",
    "split_variance",
    "tnc",
    "ucm",
]
