"""Which key or token a request carries, and what to answer if it has none that works."""

from typing import TYPE_CHECKING

from anyio.to_thread import run_sync
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import Scope

from wiki_kb.errors import StorageError
from wiki_kb.http.refusals import refuse
from wiki_kb.server.keys import Access, Keyring

if TYPE_CHECKING:
    from wiki_kb.oauth.authority import Authority


class Credentials:
    def __init__(self, keyring: Keyring, authority: "Authority | None") -> None:
        self._keyring = keyring
        self._authority = authority

    async def check(self, scope: Scope) -> Access | JSONResponse:
        if not self._keyring.required:
            return Access()
        headers, path = Headers(scope=scope), scope["path"]
        scheme, _, bearer = headers.get("authorization", "").partition(" ")
        bearer = bearer.strip(" ") if scheme.lower() == "bearer" else ""
        key = headers.get("x-api-key", "")
        if self._authority and self._authority.is_token(bearer):
            try:
                if access := await run_sync(self._authority.access, bearer, path):
                    return access
            except StorageError as error:
                return refuse(503, error.message)
            if not key:
                # Not counted as a failure: nobody can guess a token, and a client needs this 401 to renew its own.
                return self._invalid(path, "The access token has expired, was revoked, or is for another address.")
        if not (bearer or key):
            return self._unauthorized(path, "API key required")
        await self._keyring.throttle.pause(scope)
        by_bearer, by_header = (self._keyring.access(each.encode("latin-1")) for each in (bearer, key))
        if access := by_bearer or by_header:
            return access
        if seconds := self._keyring.throttle.record_failure(scope):
            return refuse(429, "The API key is wrong, as too many before it were.", {"Retry-After": str(seconds)})
        return self._invalid(path, "The API key is wrong.")

    def _invalid(self, path: str, message: str) -> JSONResponse:
        return self._unauthorized(path, message, 'error="invalid_token"', f'error_description="{message}"')

    def _unauthorized(self, path: str, message: str, *parameters: str) -> JSONResponse:
        challenge = ", ".join([*parameters, *(self._authority.challenge(path) if self._authority else ())])
        return refuse(401, message, {"WWW-Authenticate": f"Bearer {challenge}".strip()})
