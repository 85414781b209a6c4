"""The models, as rows of data for the compiled simulators."""

from dataclasses import dataclass
from functools import cached_property

from motorlib._checks import check_choice
from motorlib.learning._dynamics import Form

#: What a state model's parameters are called once it has two states.
FAST = {"R": "R_fast", "L": "L_fast", "planning_sd": "planning_sd_fast"}


@dataclass(frozen=True)
class Model:
    """The form of a learning model.

    In Parmar and Patton's families each direction's error steps by ``f(x)`` after each trial,
    with coefficients of its own. The input x is the direction's own error (``ds``) or the
    practised direction's, weighted by ``W`` of the angle between them (``g``, whose B, C, D are
    called Z, Y, X). An ``m`` model is its ``ds`` twin plus Z times the generalised error.

    In the ``state`` family the hand is the sum of one or two states that all directions share,
    and each steps as ``x = R * x - L * error``.

    Attributes
    ----------
    name
        Its key in `MODELS`.
    family
        ``"ds"``, ``"g"``, ``"m"`` or ``"state"``.
    order
        How many trials' errors f uses (B, B2, ...), or the number of states.
    degree
        The highest power of x in f (B, C, D).
    offset
        Whether f has a constant, A.
    gaussian
        Whether B is weighted by ``exp(-x**2 / (2 * sigma**2))``.
    noisy
        Whether each state has planning noise and the hand execution noise.
    """

    name: str
    family: str
    order: int = 1
    degree: int = 1
    offset: bool = True
    gaussian: bool = False
    noisy: bool = False

    @cached_property
    def terms(self) -> tuple[str, ...]:
        """The names of the coefficients, apart from W, e0 and execution_sd."""
        if self.family == "state":
            speeds = [""] if self.order == 1 else ["_fast", "_slow"]
            return tuple(name + speed for speed in speeds for name in [*FAST][: 2 + self.noisy])
        linear, *powers = ["Z", "Y", "X"] if self.family == "g" else ["B", "C", "D"]
        return (
            *["A"] * self.offset,
            linear,
            *(f"{linear}{lag}" for lag in range(2, self.order + 1)),
            *powers[: self.degree - 1],
            *["sigma"] * self.gaussian,
            *["Z"] * (self.family == "m"),
        )

    @property
    def generalises(self) -> bool:
        """Whether it has the weights W."""
        return self.family in ("g", "m")

    @property
    def planning(self) -> list[int]:
        """The places of the planning noises among the `terms`."""
        return [place for place, term in enumerate(self.terms) if term.startswith("planning")]

    def contains(self, other: "Model") -> bool:
        """Say whether `other` is this model with some of its terms left out."""
        inner, outer = ({FAST.get(name, name) for name in model.terms} for model in (other, self))
        return inner < outer

    def _form(self, momentum: bool) -> Form:
        states = self.order * (self.family == "state")
        shape = self.offset, self.order, self.degree, self.gaussian
        return Form(states, self.noisy, *shape, self.family != "g", self.generalises, momentum)


_PAPER = {
    "ds": "1.1L 1.1 1.2 1.3 1.1G 2.1 3.1 4.1 5.1 6.1 7.1 8.1 2.2 3.2 4.2",
    "g": "1.1L 1.1 1.2 1.3 2.1 3.1",
    "m": "1.1L 1.1 1.2 1.3 2.1 3.1 4.1",
}
_paper = [
    Model(f"{family}.{form}", family, int(form[0]), int(form[2]), "L" not in form, "G" in form)
    for family, forms in _PAPER.items()
    for form in forms.split()
]
_states = [
    Model(name + "-noise" * noisy, "state", order, offset=False, noisy=noisy)
    for noisy in (False, True)
    for order, name in enumerate(["one-rate", "two-rate"], 1)
]

#: Every model, by name.
MODELS = {model.name: model for model in _paper + _states}
#: The names of Parmar and Patton's 28 models.
PAPER_MODELS = tuple(model.name for model in _paper)


def find_model(name: str) -> Model:
    """Look a model up by name."""
    check_choice("model", name, MODELS)
    return MODELS[name]
