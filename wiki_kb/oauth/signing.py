"""Signing what anonymous clients carry, instead of storing it, so that a flood of requests fills no disk or cache."""

import base64
import hmac
import json
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Signer:
    secret: bytes = field(repr=False)

    def signature(self, purpose: str, text: str) -> str:
        return _encoded(hmac.digest(self.secret, f"{purpose}:{text}".encode(errors="replace"), "sha256")[:24])

    def sign(self, purpose: str, value: object) -> str:
        body = _encoded(json.dumps(value, separators=(",", ":")).encode())
        return f"{body}.{self.signature(purpose, body)}"

    def verify(self, purpose: str, signed: str) -> Any:
        """The value that was signed for this purpose, or None."""
        body, _, signature = signed.partition(".")
        if not (signature.isascii() and hmac.compare_digest(signature, self.signature(purpose, body))):
            return None
        return json.loads(base64.urlsafe_b64decode(body + "=="))


def _encoded(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")
