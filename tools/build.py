"""Build the site afresh: ``python -m tools.build``, or one page with its pictures."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
BUILD = ROOT / "_build"


def jupyter_book(*options: str) -> int:
    """Run Jupyter Book with this interpreter, and return its exit status."""
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
    return subprocess.run([*command, str(ROOT), "--all", *options], check=False).returncode


def build_book() -> None:
    """Build every page, with warnings as errors. No earlier result survives."""
    shutil.rmtree(BUILD, ignore_errors=True)
    print("Running every chapter. This takes some minutes, with long silences.", flush=True)
    if status := jupyter_book("--warningiserror", "--keep-going"):
        sys.exit(status)
    if (left_out := BUILD / "left-out.txt").exists():
        print(left_out.read_text())
    (BUILD / ".built").touch()


def build_page(path: Path) -> None:
    """Build one page alone, and photograph it."""
    from tools.browser import photograph

    page = path.resolve().relative_to(ROOT).with_suffix("").as_posix()
    folder = BUILD / "page" / path.stem
    shutil.rmtree(folder, ignore_errors=True)
    os.environ["MOTORLIB_PAGE"] = page
    if status := jupyter_book("--path-output", str(folder), "--quiet"):
        sys.exit(status)
    print(*photograph(folder / "_build" / "html", page, folder), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", nargs="?", type=Path)
    page = parser.parse_args().page
    build_page(page) if page else build_book()
