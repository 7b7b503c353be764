"""Which key is this, and what may it do?"""

import hashlib
import hmac
from dataclasses import dataclass

from wiki_kb.errors import InvalidInputError
from wiki_kb.server.throttle import Throttle
from wiki_kb.settings import Settings


@dataclass(frozen=True)
class Access:
    # The author of this caller's commits. Empty where the key has no name, so callers name themselves.
    name: str = ""
    may_write: bool = True
    # Whether replies are lean unless the request says otherwise. Only models come through OAuth.
    lean: bool = False


class Keyring:
    def __init__(self, settings: Settings) -> None:
        keys = [(key.secret.get_secret_value(), Access(key.name, key.may_write)) for key in settings.api_keys]
        if shared := settings.api_key.get_secret_value():
            keys.append((shared, Access()))
        self._keys = {_digest(secret.encode()): access for secret, access in keys}
        if len(self._keys) < len(keys):
            raise InvalidInputError("The same key appears twice in MCP_API_KEY and MCP_API_KEYS. Give each its own.")
        # One count for headers and the login form, since either can be used to guess.
        self.throttle = Throttle("wrong keys")

    @property
    def required(self) -> bool:
        return bool(self._keys)

    def access(self, offered: bytes) -> Access | None:
        """What the holder of `offered` may do, or None. Where no key is set, anyone may do anything."""
        if not self.required:
            return Access()
        # Digests have one length and all are compared, so the time taken says nothing about any key.
        digest = _digest(offered)
        matches = [access for known, access in self._keys.items() if hmac.compare_digest(known, digest)]
        return matches[0] if matches else None


def _digest(secret: bytes) -> bytes:
    return hashlib.sha256(secret).digest()
