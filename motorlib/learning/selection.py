"""Choosing between fitted models by how well they predict held-out subjects or tasks."""

from collections.abc import Iterator
from itertools import combinations
from math import comb
from os import PathLike
from typing import Literal

import numpy as np
import pandas as pd
import scipy

from motorlib._checks import check_choice
from motorlib._parallel import run_pieces
from motorlib._results import Result
from motorlib.learning._block import Block
from motorlib.learning._density import density_mode
from motorlib.learning.fitting import Fits
from motorlib.learning.models import MODELS, Model
from motorlib.learning.table import BLOCK

#: A prediction has diverged when it is this many times the block's largest recorded error.
DIVERGENCE = 100
#: Partitions of some blocks: the blocks' positions, and (partitions, blocks), true if held out.
Design = tuple[np.ndarray, np.ndarray]


class CrossValidation(Result):
    """The result of `cross_validate`.

    Attributes
    ----------
    scores
        A row a model, best first: ``model``; ``wins`` and ``losses``, the numbers of models that
        it significantly beat and lost to; their difference, ``score``; the median ``rmse`` over
        partitions; and the number of partitions in which it ``diverged``.
    table
        A row for each partition and model: ``partition``, ``held_out`` (a tuple of labels),
        ``model`` and ``rmse``, which is infinite if the model diverged on any test block. Across
        tasks it also has ``subject``.
    tests
        A row for each ordered pair: ``model``, ``baseline``, and the ``statistic``, Bonferroni-
        corrected ``p_value`` and verdict (``significant``) of a one-sided Wilcoxon test that
        the model's RMSE is the lower.
    n_partitions
        How many partitions were used.
    sampled
        Whether they are a random sample, because there were too many to list.
    """

    scores: pd.DataFrame
    table: pd.DataFrame
    tests: pd.DataFrame
    n_partitions: int
    sampled: bool


def cross_validate(
    fits: Fits,
    across: Literal["subject", "task"] = "subject",
    *,
    held_out: int | None = None,
    average: Literal["median", "mean"] = "median",
    trials: int | None = 50,
    summary: Literal["mode", "pooled"] = "mode",
    max_partitions: int = 1000,
    significance: float = 0.01,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = True,
    cache_dir: str | PathLike[str] | None = None,
) -> CrossValidation:
    """Compare fitted models on held-out blocks. The defaults are Parmar and Patton's procedure.

    In each partition the training blocks' parameters are averaged, and the averaged model is
    simulated on each test block, with that block's own schedule and initial exposure. Without
    an exposure, e0 is averaged too. Only blocks to which every model was fitted take part.

    Partitions that hold out several subjects overlap, so their tests overstate the evidence.
    With ``held_out=1`` each subject is tested once.

    Parameters
    ----------
    fits
        From `fit`.
    across
        ``"subject"`` averages over the other subjects within each task. ``"task"`` averages
        over the other tasks within each subject.
    held_out
        How many to hold out at a time: by default a fifth of the subjects, or two tasks.
    average
        How each parameter is averaged.
    trials
        How many of each test block's first trials are scored. None scores them all.
    summary
        A partition's RMSE. ``"mode"``: the peak of a Gaussian kernel density, with Scott's
        bandwidth, of one RMSE for each test block and direction. ``"pooled"``: the RMSE of all
        its scored trials, which is the better choice when there are few blocks and directions.
    max_partitions
        Beyond this many (for each subject, across tasks) a random sample of them is used.
        Holding out one at a time always uses all.
    significance
        The p-value below which a model wins, after correction for the number of ordered pairs.
    seed
        Seeds any sample of partitions.
    n_jobs, progress, cache_dir
        As in `fit`.
    """
    check_choice("across", across, BLOCK)
    check_choice("average", average, ["median", "mean"])
    check_choice("summary", summary, ["mode", "pooled"])
    if any(count is not None and count < 1 for count in (held_out, trials, max_partitions)):
        raise ValueError("held_out, trials and max_partitions must be at least 1.")
    models = [MODELS[name] for name in fits.table["model"].unique()]
    counts = fits.table.groupby(BLOCK).size()
    labels = counts.index[counts == len(models)]
    blocks = {(block.subject, block.task): block for block in fits._blocks}
    usable = [blocks[label] for label in labels]

    frame, rng = labels.to_frame(index=False), np.random.default_rng(seed)
    designs, partitions, sampled = [], [], False
    for _, group in [(None, frame)] if across == "subject" else frame.groupby("subject"):
        codes, units = pd.factorize(group[across])
        size = held_out or max(
            1, round(len(units) / 5) if across == "subject" else min(2, len(units) - 1)
        )
        if size >= len(units):
            continue
        sample = size > 1 and comb(len(units), size) > max_partitions
        chosen = list(_partitions(len(units), size, max_partitions if sample else None, rng))
        designs.append((group.index.to_numpy(), np.array([np.isin(codes, c) for c in chosen])))
        owner = {"subject": group["subject"].iloc[0]} if across == "task" else {}
        names = units.tolist()
        partitions += [owner | {"held_out": tuple(names[i] for i in c)} for c in chosen]
        sampled |= sample
    if not designs:
        raise ValueError(
            f"There are too few fitted {across}s to hold some out and train on the rest."
        )

    params = dict(list(fits.params.groupby("model")))
    settings = (across, average, summary, trials or len(fits.trials), fits.momentum)
    pieces = [(model, params[model.name], usable, designs, *settings) for model in models]
    rmse = np.array(run_pieces(_score, pieces, n_jobs, progress, cache_dir))
    names = [model.name for model in models]
    table = pd.DataFrame(partitions).rename_axis("partition").reset_index()
    table = table.merge(pd.DataFrame({"model": names}), "cross").assign(rmse=rmse.T.ravel())
    scored = ~np.isnan(rmse).all(axis=0)  # a partition may have nothing recorded to score
    tests = _pairwise_tests(names, rmse[:, scored], significance)
    scores = pd.DataFrame({"model": names})
    for column, side in [("wins", "model"), ("losses", "baseline")]:
        scores[column] = [(tests[side][tests["significant"]] == name).sum() for name in names]
    scores = scores.assign(
        score=scores["wins"] - scores["losses"],
        rmse=np.median(rmse[:, scored], axis=1),
        diverged=np.isinf(rmse).sum(axis=1),
    ).sort_values(["score", "rmse"], ascending=[False, True], ignore_index=True)
    return CrossValidation(scores, table, tests, len(partitions), sampled)


def _partitions(
    count: int, size: int, sample: int | None, rng: np.random.Generator
) -> Iterator[tuple[int, ...]]:
    if sample is None:
        return combinations(range(count), size)
    chosen: set[tuple[int, ...]] = set()
    while len(chosen) < sample:
        chosen.add(tuple(sorted(rng.choice(count, size, replace=False).tolist())))
    return iter(sorted(chosen))


def _score(
    model: Model,
    params: pd.DataFrame,
    blocks: list[Block],
    designs: list[Design],
    across: str,
    average: str,
    summary: str,
    trials: int,
    momentum: bool,
) -> np.ndarray:
    """Return one model's RMSE in each partition."""
    wide = params.pivot(index=BLOCK, columns=["parameter", "direction"], values="value")
    values = wide.loc[[(block.subject, block.task) for block in blocks]].to_numpy()
    values = np.column_stack([values, np.full(len(values), np.nan)])  # for keys that none has
    column = {(name, None if np.isnan(at) else at): k for k, (name, at) in enumerate(wide.columns)}
    kin = pd.factorize(pd.Series([b.task if across == "subject" else b.subject for b in blocks]))[0]
    results = []
    for members, held in designs:
        width = max(len(blocks[member].directions) for member in members)
        squares, counts = np.zeros((2, *held.shape, width))
        typical = {}  # for each task or subject, its averaged parameters in every partition
        for group in np.unique(kin[members]):
            peers = kin[members] == group
            own, training = values[members[peers]], ~held[:, peers]
            parts = np.array_split(training, 1 + len(held) * own.size // 2**22)  # to bound memory
            typical[group] = np.vstack([_average(own, part, average) for part in parts])
        for position, member in enumerate(members):
            block, tested = blocks[member], held[:, position]
            if not tested.any():
                continue
            keys = [column.get(key, -1) for key in block.keys(model)]
            averaged, known = typical[kin[member]][tested][:, keys], block.known_e0(model)
            e0 = averaged[:, -len(known) :]
            e0[:] = np.where(np.isnan(known), e0, known)
            if np.isnan(averaged).any():
                raise ValueError(
                    f"{model.name} cannot be tested on {block}: in some partition no training "
                    "block has a fit for its task and directions. Hold out fewer at a time, or "
                    "give comparable blocks the same labels and directions."
                )
            predicted = block.predict(model, averaged, momentum, trials)
            limit = DIVERGENCE * np.nanmax(np.abs(block.plan.observed))
            diverged = ~(np.abs(predicted) <= limit).all(axis=1)
            observed = block.plan.observed[:trials]
            scored = np.eye(width)[block.plan.practised[:trials]] * np.isfinite(observed)[:, None]
            residuals = np.where(diverged[:, None], 0, predicted - np.nan_to_num(observed))
            squares[tested, position] = np.where(diverged[:, None], np.inf, residuals**2 @ scored)
            counts[tested, position] = scored.sum(axis=0)
        for square, count in zip(squares, counts, strict=True):
            square, count = square[count > 0], count[count > 0]
            if not len(count):
                results.append(np.nan)
            elif summary == "pooled" or square.max() == np.inf:
                results.append(np.sqrt(square.sum() / count.sum()))
            else:
                results.append(density_mode(np.sqrt(square / count)))
    return np.array(results)


def _average(values: np.ndarray, training: np.ndarray, average: str) -> np.ndarray:
    """Average `values` (blocks, keys) over each row of `training` (partitions, blocks)."""
    chosen = np.where(training[:, None, :], np.ascontiguousarray(values.T), np.nan)
    count = (training.astype(float) @ ~np.isnan(values)).astype(int)
    if average == "mean":
        return np.nansum(chosen, axis=2) / np.where(count, count, np.nan)
    chosen.sort(axis=2)  # NaN sorts last. np.nanmedian is many times slower
    first = len(values) * np.arange(count.size).reshape(count.shape)
    return (chosen.take(first + (count - 1).clip(0) // 2) + chosen.take(first + count // 2)) / 2


def _pairwise_tests(names: list[str], rmse: np.ndarray, significance: float) -> pd.DataFrame:
    first, second = np.nonzero(~np.eye(len(names), dtype=bool))
    # A divergence loses by more than any finite difference, and ties with another divergence.
    capped = np.minimum(rmse, 3 * rmse[np.isfinite(rmse)].max(initial=1.0))
    differences = capped[first] - capped[second]
    statistic, p_value = np.zeros(len(first)), np.ones(len(first))
    if (differ := differences.any(axis=1)).any():
        method = "exact" if rmse.shape[1] <= 50 else "asymptotic"
        test = scipy.stats.wilcoxon(differences[differ], alternative="less", method=method, axis=1)
        statistic[differ], p_value[differ] = test.statistic, np.minimum(test.pvalue * len(first), 1)
    pairs = {"model": np.array(names)[first], "baseline": np.array(names)[second]}
    return pd.DataFrame(pairs).assign(
        statistic=statistic, p_value=p_value, significant=p_value < significance
    )
