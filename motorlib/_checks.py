"""Checks of arguments that every part makes."""

from collections.abc import Collection, Hashable
from typing import Any


def check_choice(name: str, value: Any, options: Collection[Any]) -> None:
    """Refuse a `value` of the argument `name` that is not among the `options`."""
    if not isinstance(value, Hashable) or value not in options:
        listed = ", ".join(map(repr, options))
        raise ValueError(f"{name} cannot be {value!r}. Choose from: {listed}.")
