"""What the owner has allowed, and the hashes of the tokens for it, in .wiki-kb/oauth.sqlite.

That folder is in neither git nor a backup. Losing the file loses no knowledge: clients sign in again.
"""

import hashlib
import logging
import secrets
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass

from pydantic import BaseModel

from wiki_kb.errors import StorageError
from wiki_kb.oauth.signing import Signer
from wiki_kb.storage.folder import Folder

logger = logging.getLogger(__name__)
CODE_SECONDS = 300
ACCESS_SECONDS = 3600
IDLE_SECONDS = 90 * 24 * 3600
ACCESS_PREFIX = "wkb_access_"
_REFRESH_PREFIX = "wkb_refresh_"
# Calls under way still carry the tokens from before a refresh.
_ACCESS_TOKENS_KEPT = 10
_LAST_USE_SECONDS = 60
_SCHEMA = """
CREATE TABLE IF NOT EXISTS signing (id INTEGER PRIMARY KEY CHECK (id = 1), secret BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS grants (
    id INTEGER PRIMARY KEY AUTOINCREMENT, request TEXT NOT NULL, agent TEXT NOT NULL, may_write INTEGER NOT NULL,
    created REAL NOT NULL, expires REAL NOT NULL, last_used REAL,
    code_hash TEXT NOT NULL UNIQUE, family_hash TEXT UNIQUE, refresh_hash TEXT
);
CREATE TABLE IF NOT EXISTS access_tokens (
    hash TEXT PRIMARY KEY, grant_id INTEGER NOT NULL REFERENCES grants ON DELETE CASCADE,
    may_write INTEGER NOT NULL, expires REAL NOT NULL
);
"""


class AuthorizationRequest(BaseModel):
    """What a client asks the owner for."""

    client_id: str
    client_name: str
    redirect_uri: str
    redirect_uri_given: bool
    code_challenge: str
    state: str | None
    resource: str
    wants_write: bool
    expires: float
    # Set at consent: fingerprints of the keys that gave it. The grant works only while the server has them all.
    approved_by: tuple[str, ...] = ()


@dataclass(frozen=True)
class Grant:
    id: int
    request: AuthorizationRequest
    agent: str
    may_write: bool
    created: float
    last_used: float | None


@dataclass(frozen=True)
class Tokens:
    access: str
    refresh: str


class Grants:
    def __init__(self, folder: Folder, write_keys: Sequence[tuple[str, str]]) -> None:
        """`write_keys` are the name and the secret of each key that may give consent."""
        self._folder = folder
        self._path = folder.state / "oauth.sqlite"
        # If the file is deleted while we run, the next one gets the secret that is still in use.
        self._secret = secrets.token_bytes(32)
        with self._transaction() as db:
            self._secret = db.execute("SELECT secret FROM signing").fetchone()["secret"]
        self.signer = Signer(self._secret)
        self._key_names = {self.signer.signature("key", secret): name for name, secret in write_keys}

    def add(self, request: AuthorizationRequest, agent: str, may_write: bool, key_name: str) -> str:
        """Returns the code for it. Unless that is redeemed in time, the grant lapses."""
        # A login knows only its key's name. Where keys share that name, the grant depends on each of them.
        keys = tuple(fingerprint for fingerprint, name in self._key_names.items() if name == key_name)
        request = request.model_copy(update={"approved_by": keys})
        code, now = secrets.token_urlsafe(32), time.time()
        with self._transaction() as db:
            db.execute("DELETE FROM grants WHERE expires < ?", [now])
            db.execute(
                "INSERT INTO grants (request, agent, may_write, created, expires, code_hash) VALUES (?, ?, ?, ?, ?, ?)",
                [request.model_dump_json(), agent, may_write, now, now + CODE_SECONDS, _hash(code)],
            )
        return code

    def all(self) -> list[Grant]:
        """Newest first."""
        with self._transaction() as db:
            rows = db.execute("SELECT * FROM grants WHERE expires > ? ORDER BY id DESC", [time.time()])
            return list(self._in_force(rows))

    def revoke(self, grant_id: int) -> None:
        with self._transaction() as db:
            db.execute("DELETE FROM grants WHERE id = ?", [grant_id])

    def by_code(self, code: str) -> Grant | None:
        """Whether or not the code is spent."""
        return self._find("code_hash", code)

    def by_refresh_token(self, token: str) -> Grant | None:
        """Whether or not the token is spent."""
        return self._find("family_hash", _family(token))

    def by_access_token(self, token: str) -> Grant | None:
        """Its `may_write` is the token's own, which a client may have narrowed."""
        with self._transaction() as db:
            rows = db.execute(
                "SELECT id, request, agent, access_tokens.may_write, created, last_used FROM access_tokens "
                "JOIN grants ON id = grant_id WHERE hash = ? AND access_tokens.expires > ?",
                [_hash(token), time.time()],
            ).fetchall()
        return next(self._in_force(rows), None)

    def record_use(self, grant: Grant) -> None:
        if (now := time.time()) - (grant.last_used or 0) >= _LAST_USE_SECONDS:
            # A full disk must not keep anybody from reading.
            with suppress(StorageError), self._transaction() as db:
                db.execute("UPDATE grants SET last_used = ? WHERE id = ?", [now, grant.id])

    def issue(self, grant: Grant, may_write: bool, replacing: str | None = None) -> Tokens | None:
        """Spend the refresh token `replacing`, or else the grant's code.

        If that is spent already, two parties hold it and one is a thief. Then the grant ends, and the result is None.
        """
        family = _family(replacing) if replacing else _REFRESH_PREFIX + secrets.token_urlsafe(24)
        tokens = Tokens(ACCESS_PREFIX + secrets.token_urlsafe(32), f"{family}.{secrets.token_urlsafe(32)}")
        now = time.time()
        with self._transaction() as db:
            rotated = db.execute(
                "UPDATE grants SET family_hash = ?, refresh_hash = ?, expires = ? WHERE id = ? AND refresh_hash IS ?",
                [_hash(family), _hash(tokens.refresh), now + IDLE_SECONDS, grant.id, replacing and _hash(replacing)],
            )
            if not rotated.rowcount:
                if db.execute("DELETE FROM grants WHERE id = ?", [grant.id]).rowcount:
                    logger.warning("A code or refresh token of %r was used twice, so its grant is ended.", grant.agent)
                return None
            db.execute(
                "INSERT INTO access_tokens VALUES (?, ?, ?, ?)",
                [_hash(tokens.access), grant.id, may_write, now + ACCESS_SECONDS],
            )
            db.execute(
                "DELETE FROM access_tokens WHERE rowid IN "
                "(SELECT rowid FROM access_tokens WHERE grant_id = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
                [grant.id, _ACCESS_TOKENS_KEPT],
            )
        return tokens

    def _find(self, column: str, secret: str) -> Grant | None:
        with self._transaction() as db:
            query = f"SELECT * FROM grants WHERE {column} = ? AND expires > ?"
            rows = db.execute(query, [_hash(secret), time.time()]).fetchall()
        return next(self._in_force(rows), None)

    def _in_force(self, rows: Iterable[sqlite3.Row]) -> Iterator[Grant]:
        """Removing a key stops what it granted. The rows stay, so a start with a mistyped key loses nothing."""
        return (grant for grant in map(_grant, rows) if self._key_names.keys() >= set(grant.request.approved_by))

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        """The file is opened each time, so deleting it signs everybody out at once."""
        try:
            if not self._path.exists():
                self._folder.prepare_state()
                self._path.touch(mode=0o600)
            with closing(sqlite3.connect(self._path)) as db:
                db.row_factory = sqlite3.Row
                db.execute("PRAGMA foreign_keys = ON")
                if not db.execute("PRAGMA user_version").fetchone()[0]:
                    db.executescript(_SCHEMA)
                    with db:
                        db.execute("INSERT OR IGNORE INTO signing VALUES (1, ?)", [self._secret])
                        db.execute("PRAGMA user_version = 1")
                with db:
                    yield db
        except (OSError, sqlite3.Error) as error:
            raise StorageError(
                f"Cannot use .wiki-kb/oauth.sqlite: {error.strerror if isinstance(error, OSError) else error}. "
                "Its folder must be writable. If the file is damaged, delete it, and connect each client again."
            ) from error


def _family(refresh_token: str) -> str:
    """All of a grant's refresh tokens start alike, so a spent one is known without keeping each."""
    return refresh_token.partition(".")[0]


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _grant(row: sqlite3.Row) -> Grant:
    request = AuthorizationRequest.model_validate_json(row["request"])
    return Grant(row["id"], request, row["agent"], bool(row["may_write"]), row["created"], row["last_used"])
