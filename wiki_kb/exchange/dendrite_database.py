"""Reading Dendrite's SQLite file."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from wiki_kb.errors import InvalidInputError, NotFoundError
from wiki_kb.formats.encoding import unix_newlines

Row = dict[str, str]
_TABLES = {
    "entities": ("id", "definition"),
    "nomenclatures": ("entity_id", "lang", "full", "abbr"),
    "knowledges": ("id", "title", "knowledge_type", "entities", "content"),
    "indexes": ("id", "title", "target", "target_type", "parent_id", "position"),
}


@dataclass(frozen=True)
class Source:
    entities: list[Row]
    nomenclatures: list[Row]
    knowledges: list[Row]
    indexes: list[Row]
    documents: int


def read_database(path: Path) -> Source:
    if not path.is_file():
        raise NotFoundError(f"{path} is not a file. Name Dendrite's database, such as data/kms_sqlite.db.")
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as db:
            db.row_factory, db.text_factory = sqlite3.Row, lambda data: data.decode(errors="replace")
            for table, columns in _TABLES.items():
                db.execute(f"SELECT {', '.join(f'[{column}]' for column in columns)} FROM {table} LIMIT 0")
            tables = {
                table: list(map(_as_text, db.execute(f"SELECT * FROM {table} ORDER BY rowid"))) for table in _TABLES
            }
            has_corpus = db.execute("SELECT 1 FROM sqlite_master WHERE name = 'documents'").fetchone()
            return Source(
                **tables, documents=db.execute("SELECT count(*) FROM documents").fetchone()[0] if has_corpus else 0
            )
    except sqlite3.Error as error:
        raise InvalidInputError(f"{path} is not a Dendrite database: {error}.") from None


def _as_text(row: sqlite3.Row) -> Row:
    typed = ("" if value is None else value.hex() if isinstance(value, bytes) else str(value) for value in row)
    return dict(zip(row.keys(), (unix_newlines(text).replace("\0", "\ufffd") for text in typed), strict=True))
