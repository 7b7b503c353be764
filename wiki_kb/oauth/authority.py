"""What the guard, the consent screen and the OAuth routes share: which addresses exist, and who may use them."""

import time
from collections.abc import Sequence

from mcp.server.auth.provider import construct_redirect_uri
from pydantic import AnyHttpUrl, ValidationError

from wiki_kb.errors import InvalidInputError
from wiki_kb.oauth.clients import SCOPES
from wiki_kb.oauth.grants import ACCESS_PREFIX, AuthorizationRequest, Grant, Grants
from wiki_kb.server.keys import Access
from wiki_kb.settings import Settings
from wiki_kb.storage.folder import Folder

CONSENT_SECONDS = 15 * 60


class Authority:
    def __init__(self, issuer: str, folder: Folder, settings: Settings, paths: Sequence[str]) -> None:
        """`issuer` is the public URL, and `paths` are the MCP addresses under it."""
        self.issuer = issuer
        self.paths = paths
        keys = [("", settings.api_key), *((key.name, key.secret) for key in settings.api_keys if key.may_write)]
        self.grants = Grants(folder, [(name, secret.get_secret_value()) for name, secret in keys if secret])
        self.signer = self.grants.signer

    def resource(self, named: str | None) -> str | None:
        """The canonical form of one of our addresses, or None. A client that names none asks for the whole server."""
        try:
            url = str(AnyHttpUrl(named or self.issuer)).rstrip("/")
        except ValidationError:
            return None
        return url if url in (self.issuer + path for path in ("", *self.paths)) else None

    def covers(self, grant: Grant, resource: str | None) -> bool:
        return resource is not None and grant.request.resource in (resource, self.issuer)

    @staticmethod
    def is_token(bearer: str) -> bool:
        return bearer.startswith(ACCESS_PREFIX)

    def access(self, token: str, path: str) -> Access | None:
        """A token opens the MCP address that it was granted for, and nothing else: least of all the consent screen."""
        path = path.rstrip("/")
        grant = self.grants.by_access_token(token) if path in self.paths else None
        if grant is None or not self.covers(grant, self.issuer + path):
            return None
        self.grants.record_use(grant)
        return Access(grant.agent, grant.may_write, lean=True)

    def challenge(self, path: str) -> list[str]:
        """The parameters of WWW-Authenticate that start a sign-in."""
        if path.removesuffix("/") not in self.paths:
            return []
        metadata = f"{self.issuer}/.well-known/oauth-protected-resource{path}"
        return [f'resource_metadata="{metadata}"', f'scope="{" ".join(SCOPES)}"']

    def consent_url(self, request: AuthorizationRequest) -> str:
        return f"{self.issuer}/ui/consent?request={self.signer.sign('consent', request.model_dump())}"

    def pending(self, signed: str) -> AuthorizationRequest:
        """The request in a consent URL."""
        fields = self.signer.verify("consent", signed)
        if fields is None or (request := AuthorizationRequest(**fields)).expires < time.time():
            raise InvalidInputError("This request to connect has expired or is incomplete. Start again in the client.")
        return request

    def approve(self, request: AuthorizationRequest, agent: str, may_write: bool, owner: Access) -> str:
        """Returns where the browser goes next, as does `deny`."""
        code = self.grants.add(request, agent, may_write and request.wants_write, owner.name)
        return self._reply(request, code=code)

    def deny(self, request: AuthorizationRequest) -> str:
        return self._reply(request, error="access_denied")

    def _reply(self, request: AuthorizationRequest, **outcome: str) -> str:
        return construct_redirect_uri(request.redirect_uri, **outcome, state=request.state, iss=self.issuer)
