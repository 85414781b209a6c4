"""What fitted parameters say about a group of people."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import scipy

from motorlib._checks import check_choice
from motorlib.learning.fitting import Fits
from motorlib.learning.table import BLOCK


def effective_rates(fits: Fits, model: str) -> pd.DataFrame:
    """Tabulate a model's coefficients with the rates that they imply, as in the paper's Figure 5.

    Returns
    -------
    pandas.DataFrame
        ``subject``, ``task``, ``parameter``, ``direction``, ``separation`` and ``value``. Beside
        the model's own terms it holds ``Z*W`` at each separation (NaN for other parameters)
        and, for an ``m`` model, ``Z+B``, the rate in the practised direction.
    """
    check_choice("model", model, fits.table["model"].unique().tolist())
    params = fits.params.loc[
        fits.params["model"] == model, [*BLOCK, "parameter", "direction", "value"]
    ]
    b, z, w = (params[params["parameter"] == name] for name in "BZW")
    both = z.merge(b, on=[*BLOCK, "direction"], suffixes=("", "_b"))
    spread = z.merge(w.rename(columns={"direction": "separation"}), on=BLOCK, suffixes=("", "_w"))
    tables = [
        params[~params["parameter"].isin(["W", "Z"])],
        both.assign(parameter="Z+B", value=both["value"] + both["value_b"]),
        z.assign(parameter="Z*W", separation=0.0),
        spread.assign(parameter="Z*W", value=spread["value"] * spread["value_w"]),
    ]
    columns = [*BLOCK, "parameter", "direction", "separation", "value"]
    return pd.concat(tables, ignore_index=True)[columns]


def parameter_tests(fits: Fits, model: str) -> pd.DataFrame:
    """Run the paper's sign and Kruskal–Wallis tests on each of a model's `effective_rates`.

    ``"sign"`` and ``"task"`` use each block's median over directions, and ``"direction"`` uses
    every value. All three treat one person's blocks as independent, as the paper does.
    ``"sign by subject"`` uses one median a person. Nothing is corrected for multiplicity.

    Returns
    -------
    pandas.DataFrame
        ``parameter``, ``separation``, ``test``, ``median``, ``n``, ``statistic`` (the number of
        positive values, or H) and ``p_value``. A factor with one level is not tested.
    """
    rows = []
    rates = effective_rates(fits, model).dropna(subset="value")
    for key, values in rates.groupby(["parameter", "separation"], dropna=False):
        blocks = values.groupby(BLOCK, as_index=False)["value"].median()
        people = blocks.groupby("subject")["value"].median()
        for test, sample in [("sign", blocks["value"]), ("sign by subject", people)]:
            positive, signed = (sample > 0).sum(), (sample != 0).sum()
            p_value = scipy.stats.binomtest(positive, signed).pvalue if signed else 1.0
            rows.append((*key, test, sample.median(), len(sample), positive, p_value))
        for factor, table in [("task", blocks), ("direction", values)]:
            groups = [group for _, group in table.groupby(factor)["value"]]
            if len(groups) > 1 and table["value"].nunique() > 1:
                outcome = scipy.stats.kruskal(*groups)
                rows.append((*key, factor, table["value"].median(), len(table), *outcome))
    columns = ["parameter", "separation", "test", "median", "n", "statistic", "p_value"]
    return pd.DataFrame(rows, columns=columns)


def bootstrap(
    table: pd.DataFrame,
    value: str = "value",
    *,
    by: str | Sequence[str] | None = None,
    statistic: Callable[..., np.ndarray] = np.median,
    confidence: float = 0.95,
    resamples: int = 2000,
    seed: int = 0,
) -> pd.DataFrame:
    """Give percentile intervals for a group's median, or other statistic, by resampling people.

    Each person's rows are first reduced to one number by the same statistic, so that a person
    counts once however many tasks they did. NaN values are left out.

    Parameters
    ----------
    table
        Any table with a ``subject`` column, such as `Fits.params` or `Fits.table`.
    value
        The column to summarise.
    by
        The columns that define groups. By default whichever of ``model``, ``parameter``,
        ``direction`` and ``separation`` the table has.
    statistic
        A NumPy reduction that takes ``axis``.
    confidence, resamples, seed
        The interval's level, the number of resamples, and their seed.

    Returns
    -------
    pandas.DataFrame
        Indexed by `by`: ``estimate``, its interval (``low``, ``high``), and ``n``, the people.
        One person gives no interval.
    """
    usual = [name for name in ("model", "parameter", "direction", "separation") if name in table]
    keys = usual if by is None else [by] if isinstance(by, str) else list(by)
    if missing := [name for name in ["subject", value, *keys] if name not in table]:
        raise ValueError(f"The table has no column {missing}, only {table.columns.tolist()}.")
    rows, table = [], table.dropna(subset=value)
    for key, group in table.groupby(keys, dropna=False, observed=True) if keys else [((), table)]:
        values = group[value].to_numpy(float)
        people = np.array(
            [statistic(values[at]) for at in group.groupby("subject").indices.values()]
        )
        interval = (np.nan, np.nan)
        if len(people) > 1:
            interval = scipy.stats.bootstrap(
                (people,),
                statistic,
                n_resamples=resamples,
                confidence_level=confidence,
                method="percentile",
                rng=np.random.default_rng(seed),
            ).confidence_interval
        rows.append((*key, statistic(people), *interval, len(people)))
    summary = pd.DataFrame(rows, columns=[*keys, "estimate", "low", "high", "n"])
    return summary.set_index(keys) if keys else summary
