"""The book's Sphinx extension: generated sections, notebook links, and the notebooks themselves."""

import json
import os
import re
import sys
from importlib import import_module
from pathlib import Path
from urllib.parse import urlparse

import nbformat
from pybtex.database import parse_file
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.errors import SphinxParallelError

from motorlib import datasets
from tools import notebooks
from tools.downloads import leave_out
from tools.markdown import Translator, claims_table

#: The longest chapter keeps every core busy, and the other page gathers values from all chapters.
LAST = ["book/learning/11-selection", "book/reference/replication"]
ONLY = os.environ.get("MOTORLIB_PAGE")


def chapters(app: Sphinx) -> dict[int, str]:
    """Return the page of each chapter, by the number that its file name starts with."""
    pages = {Path(page).name[:2]: page for page in app.env.found_docs}
    return {int(number): page for number, page in pages.items() if number.isdigit()}


def executed(app: Sphinx, page: str) -> nbformat.NotebookNode:
    """Return a page's notebook as this build ran it."""
    return nbformat.read(Path(app.outdir).parent / "jupyter_execute" / f"{page}.ipynb", 4)


def quoted(app: Sphinx, page: str) -> dict[str, str]:
    """Return the repr of each value that a page quotes."""
    path = Path(app.outdir).parent / "jupyter_execute" / f"{page}.glue.json"
    glued = json.loads(path.read_bytes()) if path.exists() else {}
    return {name: output["data"]["text/plain"] for name, output in glued.items()}


def repository(app: Sphinx) -> str:
    """Return the address set in _config.yml, or the empty string."""
    return str(app.config.html_theme_options.get("repository_url") or "").rstrip("/")


def read_in_pairs(app: Sphinx, env: BuildEnvironment, pages: list[str]) -> None:
    """Run two pages at a time, where forking is safe, and keep back those that come `LAST`."""
    pages[:] = [page for page in pages if page not in LAST]
    for name in ("sphinx-mathjax-offline", "sphinx_jupyterbook_latex", "sphinx_multitoc_numbering"):
        app.extensions[name].parallel_read_safe = True  # they keep no state while pages are read
    app.parallel = 2 if sys.platform == "linux" else 1


def read_the_last(app: Sphinx, env: BuildEnvironment) -> list[str]:
    """Run the pages that were kept back, one at a time."""
    app.parallel = 1
    for page in LAST:
        app.builder.read_doc(page)
    return LAST


def show_failed_cell(app: Sphinx, error: Exception | None) -> None:
    """Print why a page failed in another process, which Jupyter Book would keep to itself."""
    if isinstance(error, SphinxParallelError):
        print(error.traceback, file=sys.stderr)


def read_source(app: Sphinx, page: str, source: list[str]) -> None:
    """Fill in what is generated, and leave out what lacks its data."""
    text = source[0]
    if ONLY and page not in (ONLY, "book/reference/glossary", "book/reference/bibliography"):
        labels = "\n".join(re.findall(r"^\([\w-]+\)=$", text, re.MULTILINE))
        source[0] = f"{labels}\n# {Path(page).name}\n"
        return
    text, missing = leave_out(text)
    if missing:
        with open(Path(app.outdir).parent / "left-out.txt", "a", encoding="utf-8") as log:
            print(f"Left out of {page}: what needs the data {', '.join(missing)}", file=log)
    if page in chapters(app).values():
        links = notebook_links(Path(page).name, repository(app))
        text = re.sub(r"^# .*$", lambda m: f"{m[0]}\n\n{links}", text, count=1, flags=re.MULTILINE)
    text = re.sub(r"^% claims: (.*)$", lambda m: _claims(app, m[1]), text, flags=re.MULTILINE)
    text = re.sub(r"^% api: (.*)$", lambda m: _api(m[1]), text, flags=re.MULTILINE)
    source[0] = text.replace("% data sets\n", _data_sets())


def notebook_links(name: str, home: str) -> str:
    """Return a chapter's download link, and its Colab link if the book has a home."""
    links = f'<a href="../../notebooks/{name}.ipynb" download>Download the notebook</a>'
    if home:
        colab = f"https://colab.research.google.com/github{urlparse(home).path}/blob/gh-pages"
        links += f' <a href="{colab}/notebooks/{name}.ipynb">Open in Colab</a>'
    return f'<p class="notebook-links">{links}</p>'


def _claims(app: Sphinx, numbers: str) -> str:
    pages = [chapters(app)[int(number)] for number in numbers.split()]
    found = [claim for page in pages for claim in notebooks.claims(executed(app, page).cells)]
    table = claims_table([claim for _, claim in found], [section for section, _ in found])
    return f":::{{table}}\n:class: claims\n\n{table}\n:::"


def _api(names: str) -> str:
    """Return, for each module, a summary table and then the docstrings of its public names."""
    lines = ["```{eval-rst}"]
    for module in (import_module(f"motorlib.{name}") for name in names.split()):
        public = [name for name in module.__all__ if callable(getattr(module, name))]
        public.sort(key=lambda name: isinstance(getattr(module, name), type))  # functions first
        lines += [f".. rubric:: {module.__name__}", "", f".. currentmodule:: {module.__name__}"]
        lines += ["", ".. autosummary::", "   :nosignatures:", "", *(f"   {n}" for n in public), ""]
        lines += [f".. automodule:: {module.__name__}", "   :members:"]
        lines += ["   :exclude-members: set_score_request", ""]  # added by scikit-learn
    return "\n".join([*lines, "```"])


def _data_sets() -> str:
    sections = []
    for name, source in datasets.SOURCES.items():
        facts = {"Units": source.units, "Credit": source.citation, "Licence": source.licence}
        if source.repository:
            address = f"https://github.com/{source.repository}/tree/{source.commit}"
            facts["Source"] = f"[{source.repository}]({address})"
        listed = "\n".join(f"- **{title}:** {fact}" for title, fact in facts.items())
        sections.append(f"## `{name}`\n\n{source.description}\n\n{listed}\n")
    return "\n".join(sections)


def write_notebooks(app: Sphinx, error: Exception | None) -> None:
    """Write the site's downloads, and the course beside the site."""
    if error:
        return
    site, home = Path(app.outdir), repository(app)
    bibliography = parse_file(Path(app.srcdir) / "book" / "references.bib").entries
    numbers = {
        label.removeprefix("equation-"): ".".join(map(str, number))
        for kinds in app.env.toc_fignumbers.values()
        for labels in kinds.values()
        for label, number in labels.items()
    }
    for number, page in chapters(app).items():
        chapter = executed(app, page)
        translate = Translator(quoted(app, page), numbers, bibliography)
        items = notebooks.read_chapter(chapter, translate)
        title = items[0]
        assert isinstance(title, nbformat.NotebookNode)
        title.source = re.sub(r'<p class="notebook-links">.*\n*', "", title.source)
        title.source = title.source.replace("# ", f"# {number}. ", 1)
        for folder, answer in {
            site / "notebooks": notebooks.for_reader,
            site.parent / "course" / "students": notebooks.for_student,
            site.parent / "course" / "teacher": notebooks.for_teacher,
        }.items():
            folder.mkdir(parents=True, exist_ok=True)
            notebook = notebooks.assemble(items, answer, home, outputs=folder.name == "teacher")
            nbformat.write(notebook, folder / f"{Path(page).name}.ipynb")


def setup(app: Sphinx) -> dict[str, bool]:
    """Connect to Sphinx."""
    os.environ["TQDM_DISABLE"] = "1"  # for the chapters' kernels
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # idle threads would spin on the other page's core
    import_module("matplotlib.font_manager")  # builds its cache now, not aloud in the first chapter
    # Jupyter Book always loads Thebe, whose script logs an error on every page. No page uses it.
    for event in ("env-before-read-docs", "doctree-resolved"):
        for listener in list(app.events.listeners[event]):
            if listener.handler.__module__ == "sphinx_thebe":
                app.disconnect(listener.id)
    app.connect("source-read", read_source)
    if not ONLY:
        app.connect("env-before-read-docs", read_in_pairs)
        app.connect("env-updated", read_the_last, priority=0)
        app.connect("build-finished", show_failed_cell, priority=0)
        app.connect("build-finished", write_notebooks)
    return {"parallel_read_safe": True}
