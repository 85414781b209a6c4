"""Learning from error: trial tables, models, fitting and model selection."""

from motorlib.learning._density import density_mode
from motorlib.learning.arm import DISTORTIONS, TARGETS, Arm
from motorlib.learning.fitting import Fits, fit
from motorlib.learning.inference import bootstrap, effective_rates, parameter_tests
from motorlib.learning.models import MODELS, PAPER_MODELS, Model
from motorlib.learning.paths import Reach, augment, measure_reach, minimum_jerk, simulate_reach
from motorlib.learning.selection import CrossValidation, cross_validate
from motorlib.learning.simulation import simulate
from motorlib.learning.study import simulate_study, study_parameters, study_schedule
from motorlib.learning.table import check_trials

__all__ = [
    "DISTORTIONS",
    "MODELS",
    "PAPER_MODELS",
    "TARGETS",
    "Arm",
    "CrossValidation",
    "Fits",
    "Model",
    "Reach",
    "augment",
    "bootstrap",
    "check_trials",
    "cross_validate",
    "density_mode",
    "effective_rates",
    "fit",
    "measure_reach",
    "minimum_jerk",
    "parameter_tests",
    "simulate",
    "simulate_reach",
    "simulate_study",
    "study_parameters",
    "study_schedule",
]
