"""The graph of MCP's reference memory server: entities with observations, and relations between them."""

import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from wiki_kb import limits
from wiki_kb.errors import DamagedFileError
from wiki_kb.exchange.imports.records import Record, records_at, text_at
from wiki_kb.formats.imported import clean
from wiki_kb.formats.names import one_line, words
from wiki_kb.operations.graph_import import Node


def recognises(record: Record) -> bool:
    return record.get("type") in ("entity", "relation") or "observations" in record or "relationType" in record


def flattened(value: Record) -> Iterator[Record]:
    """Its tool `read_graph` gives one object, with the records in two lists."""
    yield from [*records_at(value, "entities"), *records_at(value, "relations")] if "entities" in value else [value]


@dataclass
class Graph:
    # By name, in which case counts.
    nodes: dict[str, Node] = field(default_factory=dict)

    def add(self, record: Record, skip: Callable[[str], None]) -> None:
        if not recognises(record):
            raise DamagedFileError("it is neither an entity nor a relation")
        if record.get("type") == "relation" or "relationType" in record:
            (start, _), (end, _) = names = _name(record, "from"), _name(record, "to")
            for name, secrets in names:
                self.nodes.setdefault(name, Node(name, secrets=secrets))
            label = one_line(clean(text_at(record, "relationType"))[0])[: limits.NAME_CHARS]
            self.nodes[start].relations.append((label or "related", end))
            return
        name, secrets = _name(record, "name", "entityName", "id")
        node = self.nodes.setdefault(name, Node(name, secrets=secrets))
        node.kind = one_line(clean(text_at(record, "entityType"))[0])[: limits.NAME_CHARS] or node.kind
        observations = record.get("observations") or []
        for observation in observations if isinstance(observations, list) else [observations]:
            text = text_at(observation, "content", "text") if isinstance(observation, dict) else observation
            if type(text) not in (str, int, float):
                skip("an observation is not text")
            elif (cleaned := clean(str(text)))[0].strip():
                node.facts[one_line(cleaned[0])] = cleaned[1]


def _name(record: Record, *keys: str) -> tuple[str, int]:
    name, secrets = clean(text_at(record, *keys))
    if not words(name):
        raise DamagedFileError(f"its `{keys[0]}` is missing, or has no letter or digit")
    if len(name) > limits.NAME_CHARS - 10:  # A number may have to follow it.
        raise DamagedFileError(f"its `{keys[0]}` is longer than {limits.NAME_CHARS - 10} characters")
    return one_line(unicodedata.normalize("NFC", name)), secrets
