"""Arguments and results that mean the same in every part of the library."""

import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest
from matplotlib.axes import Axes

from motorlib._results import Result

PARTS = ["variability", "learning", "reaching"]


def public(*modules):
    """The signature of each public function and method, by name."""
    found = {}
    for module in (import_module(f"motorlib.{name}") for name in modules):
        for thing in (getattr(module, name) for name in module.__all__):
            for each in vars(thing).values() if inspect.isclass(thing) else [thing]:
                if inspect.isfunction(each) and not each.__name__.startswith(("_", "set_")):
                    found[each.__qualname__] = inspect.signature(each)
    return found


CALLS = public(*PARTS, "signals", "io", "datasets")
PLOTS = public(*(f"{part}.plots" for part in PARTS))


def options(signature):
    return {p.name: p.default for p in signature.parameters.values() if p.kind is p.KEYWORD_ONLY}


@pytest.mark.parametrize(
    "shared", [{"seed": 0}, {"n_jobs": None, "progress": True, "cache_dir": None}], ids=str
)
def test_shared_arguments_are_keywords_that_come_together_with_one_default(shared):
    users = {name: call for name, call in CALLS.items() if shared.keys() & call.parameters.keys()}
    assert len(users) > 4
    for name, call in users.items():
        assert {key: options(call).get(key, "absent") for key in shared} == shared, name


def test_plots_take_axes_and_return_them():
    for name, call in PLOTS.items():
        if name != "model_color":
            assert (options(call)["ax"], call.return_annotation) == (None, Axes), name


def test_every_class_that_a_call_returns_is_a_result():
    returned = {call.return_annotation for call in CALLS.values()}
    ours = [kind for kind in returned if getattr(kind, "__module__", "").startswith("motorlib")]
    assert len(ours) > 10
    assert [kind for kind in ours if not issubclass(kind, Result)] == []


def test_every_public_function_has_a_benchmark():
    formulas = {"back_kinematics", "minimum_jerk", "parabolic_height", "cache_folder"}
    files = (Path(__file__).parent.parent / "benchmarks").glob("*.py")
    words = {word for path in files for word in re.findall(r"\w+", path.read_text("utf-8"))}
    assert {name for name in CALLS if "." not in name} - formulas - words == set()
