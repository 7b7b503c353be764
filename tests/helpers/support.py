"""What many tests need: real git, real servers, and looks at a store from outside."""

import os
import re
import sqlite3
import subprocess
import sys
import tarfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import httpx2
import pytest

from wiki_kb import Wiki

PROJECT = Path(__file__).parents[2]
SHARED_DATA = PROJECT.parent / "shared" / "data"
COMMAND = [sys.executable, "-m", "wiki_kb"]
SUMMARY = "A kiln is an insulated chamber that fires clay until it turns into ceramic."
FACTS = ["It reaches 1,300 degrees", "It burns gas"]


def git(root, *arguments, check=True):
    """Run git as the person who owns the folder."""
    identity = ["-c", "user.name=Owner", "-c", "user.email=owner@example.invalid", "-c", "core.quotePath=false"]
    done = subprocess.run(["git", *identity, *arguments], cwd=root, capture_output=True, encoding="utf-8")
    assert not (check and done.returncode), done.stderr
    return done.stdout.strip()


def subjects(root):
    return git(root, "log", "--format=%s").splitlines()


def put(root, path, content):
    """Save a file by hand."""
    target = root / path
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(content if isinstance(content, bytes) else content.encode())
    return target


def files(root):
    """Every file of the user's, with its bytes."""
    own = (top for top in root.iterdir() if top.name not in (".git", ".wiki-kb") and not top.is_symlink())
    found = (path for top in own for path in (top, *top.rglob("*")) if path.is_file() and not path.is_symlink())
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in found}


@contextmanager
def unchanged(root):
    before = files(root), git(root, "rev-parse", "HEAD")
    yield
    assert (files(root), git(root, "rev-parse", "HEAD")) == before


class Agent:
    """A Wiki whose tools are methods that return just the result. The whole of the last reply is in `reply`."""

    def __init__(self, root, **options):
        self.root = root
        self.wiki = Wiki(root, **options)
        self.reply = {}

    def __getattr__(self, tool):
        if tool.startswith("_"):
            raise AttributeError(tool)

        def call(**arguments):
            self.reply = self.wiki.call(tool, **arguments)
            return self.reply["result"]

        return call

    @property
    def warnings(self):
        return " ".join(self.reply.get("warnings", []))

    @property
    def commit(self):
        return self.reply.get("commit")

    def create(self, name="Kiln", type="entity", **more):
        return self.wiki_create(**{"name": name, "type": type, "description": f"About {name}", **more})["page_path"]

    def append(self, event, page_id="kiln"):
        self.wiki_append_timeline(page_id=page_id, event=event)
        return self.commit

    def update(self, section, content, page_id="kiln", **more):
        self.wiki_update(page_id=page_id, section=section, content=content, **more)
        return self.commit

    def found(self, query, **more):
        return [hit["page_path"] for hit in self.wiki_search(query=query, **more)]

    def check(self, name):
        return next(check for check in self.wiki_health()["checks"] if check["name"] == name)

    def close(self):
        self.wiki.close()


def cache_rows(root):
    """What the cache says about each file, free of the ids that depend on the order of indexing."""
    with closing(sqlite3.connect(root / ".wiki-kb" / "cache.sqlite")) as db:
        paths = dict(db.execute("SELECT id, path FROM files"))
        rows = {"files": sorted(db.execute("SELECT path, hash, problem FROM files"))}
        for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            columns = [column[1] for column in db.execute(f"PRAGMA table_info({table})")]
            if "doc" in columns and not table.endswith("_vocab"):
                others = ", ".join(["doc", *(f'"{column}"' for column in columns if column not in ("doc", "id"))])
                found = [(paths.get(doc, doc), *rest) for doc, *rest in db.execute(f"SELECT {others} FROM {table}")]
                rows[table] = sorted(found, key=repr)
        return rows


def assert_cache_is_fresh(root):
    """The cache, as its users left it, equals one built from nothing."""
    kept = cache_rows(root)
    for path in (root / ".wiki-kb").glob("cache.sqlite*"):
        path.unlink()
    with Wiki(root) as wiki:
        wiki.call("wiki_stats")
    assert kept == cache_rows(root)


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.05)
    return outcome


def cli(*arguments, command=COMMAND, env=None, **options):
    return subprocess.run(
        [*command, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        env={**os.environ, **(env or {})},
        **options,
    )


def request(tool, **arguments):
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}


class Server:
    """A real `wiki-kb serve` on a free loopback port."""

    def __init__(self, root, *, command=COMMAND, env=None):
        self.root = root
        self.log = root.parent / f"server-{id(self)}.log"
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [*command, "serve", "--root", str(root), "--port", "0"],
                cwd=root.parent,
                env={**os.environ, **(env or {})},
                stdout=log,
                stderr=log,
            )
        self.http = httpx2.Client(timeout=120, trust_env=False)

    def _address(self):
        assert self.process.poll() is None, self.log.read_text()
        return re.search(r"(http://\S+)/mcp", self.log.read_text(encoding="utf-8"))

    def __enter__(self):
        try:
            self.base = eventually(self._address, 60)[1]
        except BaseException:
            self.process.kill()
            raise
        self.url = f"{self.base}/mcp"
        return self

    def __exit__(self, *_):
        self.http.close()
        self.process.terminate()
        self.process.wait(30)

    def raw(self, tool, headers=None, **arguments):
        return self.http.post(self.url, json=request(tool, **arguments), headers=headers).json()["result"]

    def call(self, tool, headers=None, **arguments):
        result = self.raw(tool, headers, **arguments)
        assert not result.get("isError"), result
        return result["structuredContent"]


def unpack(name, destination):
    """Unpack an archive of the shared data, which is not part of the project, and return its folder."""
    archive = SHARED_DATA / f"{name}.tar.gz"
    if not archive.exists():
        pytest.skip(f"the shared data ({name}) is not beside this checkout")
    with tarfile.open(archive) as tar:
        tar.extractall(destination, filter="data")
    return destination / name.rpartition("/")[2]
