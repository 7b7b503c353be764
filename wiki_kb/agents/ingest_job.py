"""The job behind `wiki-kb ingest`."""

from collections.abc import Sequence
from typing import NamedTuple

from wiki_kb.agents.dispatch import Job
from wiki_kb.agents.ingest import Source, keep_sources, parts_of, still_to_do
from wiki_kb.core.call import Caller
from wiki_kb.core.running import run_write
from wiki_kb.core.store import Store
from wiki_kb.operations.tree_paths import node_named, require_group


class Ingestion(NamedTuple):
    # Where the sources are kept.
    paths: list[str]
    part_count: int
    # Not started. It has the parts that are not filed yet.
    job: Job


def prepare_ingestion(store: Store, caller: Caller, sources: Sequence[Source], into: str) -> Ingestion:
    target = into and require_group(node_named(store.tree_file.current().value, into)).path
    kept = run_write(store, caller, lambda edit: keep_sources(edit, sources)).value
    by_path = dict(zip(kept.paths, sources, strict=True))
    parts = [part for path, source in by_path.items() for part in parts_of(source, path, target)]
    return Ingestion(list(by_path), len(parts), Job(store, still_to_do(store.folder, parts, kept.filed)))
