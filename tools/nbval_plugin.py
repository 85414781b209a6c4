"""Lets nbval compare the chapters' outputs: ``pytest -p tools.nbval_plugin --nbval``."""

import os
from typing import Any

os.environ |= {"TQDM_DISABLE": "1", "OPENBLAS_NUM_THREADS": "1"}  # as in the build


def pytest_collectstart(collector: Any) -> None:
    """Leave out HTML, whose plain form is compared, and quoted numbers, which are not saved."""
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("text/html", "application/papermill.record/text/plain")


def pytest_runtest_setup(item: Any) -> None:
    """Honour a final semicolon. IPython looks for it in the history, which nbval does not keep."""
    if hasattr(item, "cell") and item.cell.source.rstrip().endswith(";"):
        item.cell.source += "\nNone"
