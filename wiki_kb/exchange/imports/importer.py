"""An import, for any door: read the files, then save them as one commit."""

from collections import Counter
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import TypedDict

from wiki_kb.core.call import Caller
from wiki_kb.core.edit import Edit
from wiki_kb.core.running import Outcome, run_write
from wiki_kb.core.store import Store
from wiki_kb.errors import StorageError
from wiki_kb.exchange.imports.reading import Progress, Reading
from wiki_kb.formats.dates import parse_time
from wiki_kb.operations.graph_import import keep_graph
from wiki_kb.operations.importing import Count, keep_imported
from wiki_kb.operations.reindexing import index_sources
from wiki_kb.storage.message import Action


class Report(TypedDict):
    imported: int
    updated: int
    already_present: int
    # How many secrets were taken out of what was written.
    redacted: int
    # Records and files that could not be read. `problems` has the first of the causes.
    skipped: int
    empty: int
    older: int
    dry_run: bool
    problems: list[str]
    paths: list[str]


_LISTED = 20


def _silent(stage: str, done: int, total: int) -> None:
    pass


def read_import(kind: str, paths: Sequence[Path], wiki: Path, since: str = "", progress: Progress = _silent) -> Reading:
    """It takes no lock, so writers do not wait while a large export is read."""
    reading = Reading(kind, parse_time(since) if since else None, progress)
    reading.read(paths, wiki)
    return reading


def save_import(
    store: Store, caller: Caller, reading: Reading, *, dry_run: bool = False, progress: Progress = _silent
) -> Outcome[Report]:
    """It empties `reading`, to free that memory before the indexing starts."""
    outcome = _commit(store, caller, reading, dry_run, progress)
    reading.sources.clear()
    if outcome.commit:
        try:
            index_sources(store, lambda done, total: progress("Indexing", done, total))
        except StorageError as error:
            warnings = [*outcome.warnings, f"The import is saved, and the next search will index it. {error}"]
            return Outcome(outcome.value, warnings, outcome.commit, outcome.diagnostics)
    return outcome


def _commit(store: Store, caller: Caller, reading: Reading, dry_run: bool, progress: Progress) -> Outcome[Report]:
    nodes = reading.graph.nodes.values()
    total = 2 * len(nodes) + 1

    def work(edit: Edit) -> tuple[Counter[Count], list[str]]:
        if nodes:
            steps = count(1)
            counts = keep_graph(edit, nodes, reading.kind, lambda: progress("Saving", next(steps), total))
        else:
            counts = keep_imported(edit, reading.kind, reading.sources.values())
        edit.change.record(Action.IMPORT, name=f"{counts['imported'] + counts['updated']} from {reading.kind}")
        return counts, list(edit.change.files)[:_LISTED]

    progress("Saving", 0, total)
    outcome = run_write(store, caller, lambda edit: edit.run(work, dry_run=dry_run))
    progress("Saving", total, total)
    counts, paths = outcome.value
    report = Report(
        imported=counts["imported"],
        updated=counts["updated"],
        already_present=counts["already_present"],
        redacted=counts["redacted"],
        skipped=len(reading.skipped),
        empty=reading.empty,
        older=reading.older,
        dry_run=dry_run,
        problems=reading.skipped[:_LISTED],
        paths=paths,
    )
    return Outcome(report, outcome.warnings[:_LISTED], outcome.commit, outcome.diagnostics)
