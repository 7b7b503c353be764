"""Run Wiki KB from a clone, on a machine that has only Python and git.

    python3 run.py serve        any wiki-kb command
    python3 run.py knowledge    the knowledge command
    python3 run.py test         the tests; further arguments go to pytest
    python3 run.py lint         ruff, mypy and the direction of imports

The first run installs the pinned libraries into .venv. WIKI_EXTRAS=semantic,tui adds those parts.
"""

import hashlib
import os
import shlex
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
VENV = HERE / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
LINTERS = (["ruff", "check", "."], ["ruff", "format", "--check", "."], ["mypy"], ["lint-imports", "--no-logo"])


def fingerprint() -> str:
    """Changes whenever the libraries need installing again."""
    inputs = (HERE / "pyproject.toml", *sorted(HERE.glob("requirements*.txt")))
    return hashlib.sha256(str(HERE).encode() + b"".join(path.read_bytes() for path in inputs)).hexdigest()


def install(extras: str) -> None:
    digest = fingerprint()
    stamp = VENV / "installed"
    done = stamp.read_text().split() if stamp.exists() else []
    # `dev` holds every other extra.
    if digest in done and ("dev" in done or set(extras.split(",")) <= {"", *done}):
        return
    print(f"Installing into {VENV} ...", file=sys.stderr)
    if subprocess.call([sys.executable, "-m", "venv", str(VENV)], stdout=sys.stderr):
        sys.exit("Could not create .venv. On Debian and Ubuntu, install the package python3-venv first.")
    pip = [str(BIN / "python"), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if subprocess.call(
        [*pip, "-c", "requirements-dev.txt", "-e", f".[{extras}]" if extras else "."], cwd=HERE, stdout=sys.stderr
    ):
        sys.exit("Could not install the libraries; pip's message is above.")
    stamp.write_text(" ".join([*(done if digest in done else [digest]), *extras.split(",")]))


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 (this file starts on whatever Python the machine has)
        sys.exit("Wiki KB needs Python 3.11 or later.")
    task = arguments[0] if arguments else ""
    install("dev" if task in ("test", "lint") else os.environ.get("WIKI_EXTRAS", "").replace(" ", ""))
    if task == "test":
        return subprocess.call([str(BIN / "python"), "-m", "pytest", "-n", "auto", *arguments[1:]], cwd=HERE)
    if task == "lint":
        return max(subprocess.call([str(BIN / program), *rest], cwd=HERE) for program, *rest in LINTERS)
    command = [str(BIN / task), *arguments[1:]] if task == "knowledge" else [str(BIN / "wiki-kb"), *arguments]
    # `wiki-kb` is not on PATH, so help and advice must spell the command as it was typed.
    os.environ["WIKI_KB_PROGRAM"] = shlex.join([sys.orig_argv[0], sys.argv[0]])
    if os.name == "posix":
        os.execv(command[0], command)  # So that signals reach the server itself.
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
