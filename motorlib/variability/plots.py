"""Plots of decompositions. Each takes `ax`, draws on a new figure without it, and returns it."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from motorlib import style
from motorlib._checks import check_choice
from motorlib.variability.components import Components
from motorlib.variability.projection import Variability
from motorlib.variability.ridge import RidgeDecomposition

__all__ = ["before_after", "components", "posture", "predictions", "variability", "weights"]


def weights(
    model: RidgeDecomposition, *, outcome: Hashable | None = None, ax: Axes | None = None
) -> Axes:
    """Plot the standardised weights by channel and time.

    One channel is a line, several are the rows of a heat map, and features without time are bars.

    Parameters
    ----------
    outcome
        Which outcome, by name or number; the first by default.
    """
    ax, table, label = style.axes(ax), model.weight_table(), "Weight (standardised)"
    names = table["outcome"].unique().tolist()
    check_choice("outcome", outcome, [*names, None])
    table = table[table["outcome"] == (names[0] if outcome is None else outcome)]
    channels, frames = table["channel"].unique(), table["frame"].unique()
    channels = [str(name).replace("$", r"\$") for name in channels]
    if len(channels) > 1 and len(frames) > 1:
        grid = table["weight"].to_numpy().reshape(len(channels), -1)
        limit = np.abs(grid).max()
        mesh = ax.pcolormesh(frames, range(len(grid)), grid, cmap=style.DIVERGING)
        mesh.set_clim(-limit, limit)
        ax.figure.colorbar(mesh, label=label)
        step = -(-len(channels) // 24)
        ax.set_yticks(range(0, len(channels), step), channels[::step])
        ax.set(xlabel="Frame", ylabel="Channel", ylim=(len(channels) - 0.5, -0.5))
        return ax
    ax.axhline(0, color=style.GREY, linewidth=0.8)
    if len(frames) > 1 or len(channels) > 40:
        x = frames if len(frames) > 1 else range(len(channels))
        ax.plot(x, table["weight"], color=style.COLORS["relevant"])
    else:
        ax.bar(range(len(channels)), table["weight"], color=style.COLORS["relevant"])
        ax.set_xticks(range(len(channels)), channels, rotation=90)
    ax.set(xlabel="Frame" if len(frames) > 1 else "Feature", ylabel=label)
    return ax


def predictions(
    actual: ArrayLike,
    predicted: ArrayLike,
    *,
    label: str = "outcome",
    hue: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot predicted against actual outcomes, with the line of perfect prediction.

    Parameters
    ----------
    actual, predicted : (trials,)
        One outcome. `nested_predictions` gives predictions that are not flattered by the fit.
    label
        The outcome's name and unit.
    hue : (trials,)
        Conditions to colour by.
    """
    ax, x, y = style.axes(ax), np.squeeze(actual), np.squeeze(predicted)
    if x.ndim != 1 or x.shape != y.shape:
        raise ValueError(f"Give one outcome a trial in both; got shapes {x.shape} and {y.shape}.")
    sns.scatterplot(x=x, y=y, hue=hue, color=style.COLORS["data"], s=22, ax=ax)
    ax.axline((x.mean(), x.mean()), slope=1, color=style.GREY, linewidth=0.8, zorder=0)
    ax.set(xlabel=f"Actual {label}", ylabel=f"Predicted {label}")
    return ax


def variability(
    results: Variability | Sequence[Variability],
    *,
    per_dim: bool = False,
    label: str | None = None,
    color: str = style.INK,
    ax: Axes | None = None,
) -> Axes:
    """Plot relevant against irrelevant variability on log axes, a dot for each result.

    Parameters
    ----------
    per_dim
        Use the measures per dimension in place of the paper's.
    label, color
        For this set of dots, when several share the axes.
    """
    ax, suffix = style.axes(ax), "_per_dim" * per_dim
    rows = [results] if isinstance(results, Variability) else results
    x, y = ([getattr(v, part + suffix) for v in rows] for part in ("irrelevant", "relevant"))
    ax.set(xscale="log", yscale="log")
    ax.scatter(x, y, s=24, color=color, edgecolor="white", linewidth=0.5, label=label)
    dots = np.concatenate([np.ravel(drawn.get_offsets()) for drawn in ax.collections])
    low, high = np.nanmin(dots) / 2, np.nanmax(dots) * 2
    ax.axline((low, low), (high, high), color=style.GREY, linewidth=0.8, zorder=0)
    ax.set(xlim=(low, high), ylim=(low, high), aspect="equal")
    unit = "per dimension" if per_dim else "per feature"
    ax.set_xlabel(f"Task-irrelevant variance {unit}", color=style.COLORS["irrelevant"])
    ax.set_ylabel(f"Task-relevant variance {unit}", color=style.COLORS["relevant"])
    return ax


def components(
    results: Components | Sequence[Components], *, first: int = 8, ax: Axes | None = None
) -> Axes:
    """Plot each principal component's share of the variance, and its relevance to the outcome.

    Several results are drawn as their mean and its standard error.

    Parameters
    ----------
    first
        How many components to show.
    """
    ax, rows = style.axes(ax), [results] if isinstance(results, Components) else results
    table = pd.concat([result.table.head(first).abs() for result in rows]).reset_index()
    for column, label, color in [
        ("variance", "Share of the motion's variance", style.COLORS["data"]),
        ("correlation", "Size of correlation with outcome", style.COLORS["relevant"]),
    ]:
        options = {"label": label, "color": color, "marker": "o", "errorbar": "se"}
        sns.lineplot(table, x="component", y=column, ax=ax, **options)
    ax.set(xlabel="Principal component", ylabel="Share, or correlation", ylim=(0, 1))
    ax.locator_params(axis="x", integer=True)
    return ax


def before_after(
    before: ArrayLike, after: ArrayLike, *, color: str = style.INK, ax: Axes | None = None
) -> Axes:
    """Plot a measure before and after: a line for each subject, over bars at the means.

    Parameters
    ----------
    before, after : (subjects,)
    """
    ax, values = style.axes(ax), np.stack([before, after])
    ax.bar(["Before", "After"], values.mean(axis=1), color=color, alpha=0.25, width=0.6)
    ax.plot([0, 1], values, color=color, marker="o", markersize=3, linewidth=0.8)
    return ax


def posture(markers: ArrayLike, *, color: str = style.INK, ax: Axes | None = None) -> Axes:
    """Draw a chain of markers as a stick figure above the floor.

    Parameters
    ----------
    markers : (markers, 2)
        Horizontal and vertical positions in one frame, in metres.
    """
    ax, (x, y) = style.axes(ax), np.transpose(markers)
    ax.axhline(0, color=style.GREY, linewidth=0.8)
    ax.plot(x, y, color=color, linewidth=2.5, marker="o", markersize=5, markerfacecolor="white")
    ax.set(xlabel="Forward (m)", ylabel="Height (m)", aspect="equal")
    return ax
