"""Long work in independent pieces: in parallel, with a progress bar, and resumable."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cache, partial
from importlib.metadata import distributions
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

import joblib
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

T = TypeVar("T")
_pools = cache(ThreadpoolController)  # finding them takes longer than a small job
_NUMERICAL = ("numba", "numpy", "pandas", "pybullet", "scikit-learn", "scipy", "torch")


def run_pieces(
    work: Callable[..., T],
    pieces: Sequence[tuple[Any, ...]],
    n_jobs: int | None = None,
    progress: bool = False,
    cache_dir: str | PathLike[str] | None = None,
    prefer: str = "threads",
) -> list[T]:
    """Return ``[work(*piece) for piece in pieces]``, computed through joblib.

    Parameters
    ----------
    work
        A module-level function of motorlib whose result depends on its arguments alone.
    pieces
        Its arguments. Ctrl-C waits for the running threads, so keep a piece under a second.
    n_jobs
        joblib's meaning: None is one worker unless `joblib.parallel_config` says otherwise.
    progress
        Show a bar once the work has taken a second.
    cache_dir
        Where finished pieces are kept, keyed by their arguments and by the code.
    prefer
        joblib's hint, ``"threads"`` or ``"processes"``. Threads start at once, and
        suit kernels that release the GIL.
    """
    if cache_dir is not None:
        folder, source = Path(cache_dir).expanduser().resolve(), _source_hash()
        pieces = [(joblib.hash((source, work, piece), "sha1"), *piece) for piece in pieces]
        work = partial(_remembered, work, folder)
    parallel = joblib.Parallel(n_jobs=n_jobs, prefer=prefer, return_as="generator")
    jobs = (joblib.delayed(work)(*piece) for piece in pieces)
    # A piece's matrices are small, and BLAS threads that spin between them take a whole core.
    with _pools().limit(limits=1, user_api="blas"), closing(parallel(jobs)) as results:
        return list(tqdm(results, total=len(pieces), delay=1, leave=False) if progress else results)


def _remembered(work: Callable[..., T], folder: Path, key: str, *piece: Any) -> T:
    """Load a piece's result, or compute and keep it.

    `key` stands for the piece and the caller's source files. To it is added what the worker has
    loaded, which differs on a cluster with another install, or after an edit without a restart.
    joblib's own Memory would do, but it has had a race in which workers wiped the cache.
    """
    path = folder / f"{joblib.hash((key, _LOADED, _versions()), 'sha1')}.joblib"
    if path.exists():
        return joblib.load(path)
    result = work(*piece)
    folder.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(f".{uuid4().hex}.part")
    joblib.dump(result, unfinished)
    unfinished.replace(path)
    return result


@cache
def _versions() -> list[str]:
    """Return the versions of the libraries that do the arithmetic."""
    return [found.version for name in _NUMERICAL for found in distributions(name=name)]


def _source_hash() -> str:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


_LOADED = _source_hash()
