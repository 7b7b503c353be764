"""Merging ten changes from a remote, beside `git pull` of the same. Usage: sync.py PAGES CORPUS_FOLDER..."""

import resource
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from linked_store import Corpus, git, make_store

from wiki_kb import Wiki
from wiki_kb.catalog import call_tool
from wiki_kb.core.call import Caller
from wiki_kb.core.store import Store
from wiki_kb.operations.syncing import Sync
from wiki_kb.settings import load_settings
from wiki_kb.storage.syncing.remote import Network

ROUNDS = 7


class NoPush(Network):
    """`git pull` does not push either."""

    def push(self, *_: object) -> None:
        pass


def measured(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds on the clock, and of CPU in this process and the git commands that it ran."""

    def now() -> tuple[float, float]:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.perf_counter(), time.process_time() + children.ru_utime + children.ru_stime

    start = now()
    work()
    end = now()
    return end[0] - start[0], end[1] - start[1]


def main(pages: int, corpus: Corpus, folder: Path) -> None:
    """In each round the remote gains ten events and the clone one, on other pages, so that git can merge them too."""
    titles = iter(make_store(remote := folder / "remote", corpus, pages, pages))
    git(folder, "clone", "--quiet", str(remote), "ours")
    ours, plain = folder / "ours", folder / "plain"
    shutil.copytree(ours, plain)
    times: dict[str, list[tuple[float, float]]] = {"git pull": [], "sync": [], "sync, new pages on both sides": []}
    with Wiki(remote) as far, closing(Store(load_settings(root=ours))) as store:

        def sync() -> None:
            assert Sync(store, NoPush(store.git, attended=True)).run().pulled == 10

        for _ in range(ROUNDS):
            for _ in range(10):
                far.call("wiki_append_timeline", page_id=next(titles), event=corpus.sentence())
            event = {"page_id": next(titles), "event": corpus.sentence()}
            path = call_tool(store, Caller("near"), "wiki_append_timeline", event)["result"]["page_path"]
            shutil.copyfile(ours / path, plain / path)
            git(plain, "commit", "--quiet", "--all", "--message", "Event")
            times["git pull"].append(measured(lambda: git(plain, "pull", "--quiet", "--no-rebase", "--no-edit")))
            times["sync"].append(measured(sync))
        for _ in range(ROUNDS):  # git stops at a conflict in registry.json.
            for _ in range(10):
                far.call("wiki_create", name=corpus.title(), type="concept", description=corpus.sentence())
            page = {"name": corpus.title(), "type": "concept", "description": corpus.sentence()}
            call_tool(store, Caller("near"), "wiki_create", page)
            times["sync, new pages on both sides"].append(measured(sync))
    medians = {name: [statistics.median(column) for column in zip(*rows, strict=True)] for name, rows in times.items()}
    for name, (clock, cpu) in medians.items():
        ratios = f"{clock / medians['git pull'][0]:.1f} x, and {cpu / medians['git pull'][1]:.1f} x"
        print(f"{name}: {clock * 1000:.0f} ms, {cpu * 1000:.0f} ms of CPU ({ratios})")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(int(sys.argv[1]), Corpus([Path(each) for each in sys.argv[2:]]), Path(temporary))
