"""The cache's tables for diagnostics."""

from wiki_kb.diagnostics.context import ANY_FILE, FILE
from wiki_kb.formats.page import Page
from wiki_kb.index.cache import Database

TOUCH = "INSERT OR REPLACE INTO pending VALUES (?, 1)"
# Values of `touched`, beside 0 and 1, while other processes work on a subject.
CLAIMED_TO_EXPORT, CLAIMED_TO_CHECK = 2, 3
_WAKE = "INSERT OR IGNORE INTO pending SELECT subject, 0 FROM depends"


class DiagnosticTables:
    """Indexing only notes which files changed. The engine runs the rules."""

    def __init__(self) -> None:
        self.schema = [
            # A touched subject has changed itself. The others only depend on one that has.
            "CREATE TABLE pending (subject TEXT PRIMARY KEY, touched INTEGER) WITHOUT ROWID",
            "CREATE INDEX pending_by_touch ON pending (touched)",
            "CREATE TABLE versions (path TEXT PRIMARY KEY, hash TEXT) WITHOUT ROWID",
            """CREATE TABLE exports (
                subject TEXT, key TEXT, detail TEXT, PRIMARY KEY (subject, key, detail)) WITHOUT ROWID""",
            "CREATE INDEX exports_by_key ON exports (key)",
            "CREATE TABLE depends (subject TEXT, key TEXT, PRIMARY KEY (subject, key)) WITHOUT ROWID",
            "CREATE INDEX depends_by_key ON depends (key)",
            """CREATE TABLE findings (
                subject TEXT, code TEXT, key TEXT, severity INTEGER, name TEXT, location TEXT, message TEXT,
                fixes TEXT, cause TEXT, wider_cause TEXT, UNIQUE (subject, code, key))""",
            "CREATE INDEX findings_in_order ON findings (severity, subject, code, key)",
            # A rule's version changes with its findings. It is random, so that a rebuilt cache repeats none.
            "CREATE TABLE totals (code TEXT PRIMARY KEY, count INTEGER, version INTEGER) WITHOUT ROWID",
            """CREATE TRIGGER count_in AFTER INSERT ON findings BEGIN
                INSERT INTO totals VALUES (new.code, 1, random())
                ON CONFLICT DO UPDATE SET count = count + 1, version = random(); END""",
            """CREATE TRIGGER count_out AFTER DELETE ON findings BEGIN
                UPDATE totals SET count = count - 1, version = random() WHERE code = old.code; END""",
            # Other files are no subjects and export nothing, so their names wake the rules that looked for them.
            f"CREATE TRIGGER file_in AFTER INSERT ON other_files BEGIN "
            f"{_WAKE} WHERE key IN (new.key, '{ANY_FILE}'); END",
            f"CREATE TRIGGER file_out AFTER DELETE ON other_files BEGIN "
            f"{_WAKE} WHERE key IN (old.key, '{ANY_FILE}'); END",
            f"CREATE TRIGGER editor_changed AFTER UPDATE ON editor BEGIN {_WAKE}; END",
        ]

    def add(self, db: Database, doc: int, page: Page) -> None:
        db.execute(TOUCH, (FILE + page.path,))

    def remove(self, db: Database, doc: int) -> None:
        db.execute("INSERT OR REPLACE INTO pending SELECT ? || path, 1 FROM files WHERE id = ?", (FILE, doc))
