"""Ridge decomposition against scikit-learn and himalaya, with 50 penalties and 10 folds."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import scale

from benchmarks.timing import Case, Ratio, best_time
from motorlib import variability
from motorlib.variability import RidgeDecomposition

ALPHAS = np.logspace(-2, 5, 50)


def motion(trials: int, features: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(trials, features))
    X += rng.normal(size=(trials, 5)) @ rng.normal(size=(5, features))
    return X, X @ rng.normal(size=features) / np.sqrt(features) + rng.normal(size=trials)


def ratios() -> Iterator[Ratio]:
    from himalaya.kernel_ridge import KernelRidgeCV
    from himalaya.ridge import RidgeCV as HimalayaRidgeCV

    for shape in [(150, 32), (200, 3000), (2000, 100)]:
        X, d = motion(*shape)
        Z, y = scale(X), scale(d)  # the peers' standardising is not timed; motorlib's is
        model, job = RidgeDecomposition(ALPHAS), f"Ridge, {shape[0]:,} × {shape[1]:,}"
        seconds = best_time(partial(model.fit, X, d))
        if shape == (150, 32):
            peer = RidgeCV(ALPHAS, cv=10, scoring="neg_mean_squared_error")
            peer_seconds = best_time(partial(peer.fit, Z, y))
            assert np.allclose(peer.coef_, model.weights_)
            yield Ratio(job, "scikit-learn's RidgeCV", peer_seconds, seconds, 100)
        times = []
        for solver in (HimalayaRidgeCV, KernelRidgeCV):
            peer = solver(ALPHAS, cv=10, fit_intercept=True)
            with warnings.catch_warnings(action="ignore"):  # each recommends the other
                times.append(best_time(partial(peer.fit, Z, y)))
            assert np.corrcoef(peer.predict(Z), model.predict(X))[0, 1] > 0.99
        yield Ratio(job, "himalaya's faster solver", min(times), seconds, 2)


def _fitted(method: str) -> Case:
    def case(size: int):
        X, d = motion(150 * size, 32)
        return partial(getattr(RidgeDecomposition().fit(X, d), method), X)

    return case


CASES: dict[str, Case] = {
    "RidgeDecomposition.fit": lambda n: partial(RidgeDecomposition().fit, *motion(150 * n, 32)),
    "RidgeDecomposition.fit, 2,000 × 300": lambda n: partial(
        RidgeDecomposition().fit, *motion(2000 * n, 300)
    ),
    "RidgeDecomposition.fit, 200 × 5,000": lambda n: partial(
        RidgeDecomposition().fit, *motion(200, 5000 * n)
    ),
    "RidgeDecomposition.predict": _fitted("predict"),
    "RidgeDecomposition.decompose": _fitted("decompose"),
    "RidgeDecomposition.variability": _fitted("variability"),
    "project": lambda n: partial(variability.project, motion(150 * n, 32)[0], np.ones(32)),
    "split_variance": lambda n: partial(
        variability.split_variance, motion(150 * n, 32)[0], np.ones(32)
    ),
    "nested_predictions": lambda n: partial(variability.nested_predictions, *motion(150 * n, 32)),
    "nested_error": lambda n: partial(variability.nested_error, *motion(150 * n, 32)),
    "permutation_test": lambda n: partial(variability.permutation_test, *motion(150 * n, 32)),
}
