"""Building without a network: sections whose data cannot be had give way to a notice."""

import re
from functools import cache

import requests

from motorlib import datasets

_NEEDS = re.compile(r"^% needs: (.+?)\n(.*?)^% end needs$", re.MULTILINE | re.DOTALL)
_offline = False


@cache
def unavailable(name: str) -> bool:
    """Try to get a data set. Once the host has not answered, only the cache is looked in."""
    global _offline
    source = datasets.SOURCES[name]
    if _offline and not all((datasets.cache_folder() / name / f).exists() for f in source.files):
        return True
    try:
        datasets.fetch(source)
    except datasets.DownloadError as error:
        _offline |= isinstance(error.__cause__, requests.ConnectionError | requests.Timeout)
        return True
    return False


def leave_out(text: str) -> tuple[str, list[str]]:
    """Return a page with a notice for each block that lacks its data, and the data's names."""
    missing: list[str] = []

    def block(match: re.Match[str]) -> str:
        names = [name for name in match[1].replace(",", " ").split() if unavailable(name)]
        missing.extend(names)
        if not names:
            return f"\n{match[2]}"
        return (
            ":::{admonition} Left out of this build\n:class: warning\n"
            f"This part needs recorded data that could not be downloaded: {', '.join(names)}. "
            "Build the book again with a network to see it.\n:::"
        )

    return _NEEDS.sub(block, text), sorted(set(missing))
