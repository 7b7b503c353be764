"""Installed outside the checkout, it serves."""

import importlib.util
import os
import shutil
import subprocess
import sys
import sysconfig

import pytest
from support import PROJECT, Server, git
from tour import curl_call, take_tour

# With the build backend at hand, pip need not fetch one.
QUICK = ["--no-build-isolation", "--no-index"] if importlib.util.find_spec("hatchling") else []


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of what a build reads, as it is now, committed or not."""
    folder = tmp_path_factory.mktemp("source")
    shutil.copytree(PROJECT / "wiki_kb", folder / "wiki_kb", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(PROJECT / name, folder)
    for arguments in (["init"], ["add", "."], ["commit", "-m", "The project"]):
        git(folder, *arguments)
    return folder


@pytest.mark.parametrize("form", ["wheel", "git"])
def test_an_installed_copy_serves(source, tmp_path, root, form):
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    package = f"git+{source.as_uri()}"
    if form == "wheel":
        run(*pip, "wheel", "--no-deps", *QUICK, "--wheel-dir", tmp_path, source)
        (package,) = tmp_path.glob("*.whl")
    home = tmp_path / "environment"
    run(*pip, "install", "--no-deps", "--no-compile", *QUICK, "--target", home, package)

    # Without `site`, Python finds this environment's libraries on the path below, but not the checkout.
    env = {"PYTHONPATH": os.pathsep.join([str(home), sysconfig.get_path("purelib")])}
    with Server(root, command=[sys.executable, "-S", str(home / "bin" / "wiki-kb")], env=env) as server:
        take_tour(curl_call(server.url), form)
    assert (home / "wiki_kb" / "py.typed").exists()
