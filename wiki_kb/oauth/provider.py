"""The Authority, in the shape that the SDK's handlers call. They check PKCE, the redirect and the client's secret."""

import re
import time
from dataclasses import dataclass

from anyio.to_thread import run_sync
from mcp.server.auth import provider as sdk
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from pydantic import AnyUrl

from wiki_kb.oauth import clients, grants
from wiki_kb.oauth.authority import CONSENT_SECONDS, Authority
from wiki_kb.oauth.clients import READ, SCOPES, WRITE, Client
from wiki_kb.oauth.documents import is_document_url
from wiki_kb.oauth.grants import AuthorizationRequest, Grant

_S256_CHALLENGE = re.compile(r"[A-Za-z0-9_-]{43}")
_REQUEST_CHARS = 8_000


class _Code(sdk.AuthorizationCode):
    grant: Grant


class _RefreshToken(sdk.RefreshToken):
    grant: Grant


class _AccessToken(sdk.AccessToken):
    grant: Grant


@dataclass(frozen=True)
class Provider(sdk.OAuthAuthorizationServerProvider[_Code, _RefreshToken, _AccessToken]):
    """One is made for each request, since the handlers do not pass on all that it holds."""

    authority: Authority
    # Of an authorization request: the client that its metadata document describes.
    described: Client | None = None
    # Of a token request.
    resource: str = ""
    scope: str = ""

    async def get_client(self, client_id: str) -> Client | None:
        if is_document_url(client_id):
            # Only consent needs the document. After that the grant says all, and a refresh waits on no other server.
            return self.described or Client(client_id=client_id, token_endpoint_auth_method="none")
        return clients.registered(self.authority.signer, client_id)

    async def register_client(self, client_info: OAuthClientInformationFull) -> None:
        clients.register(self.authority.signer, client_info)

    async def authorize(self, client: OAuthClientInformationFull, params: sdk.AuthorizationParams) -> str:
        if not _S256_CHALLENGE.fullmatch(params.code_challenge):
            raise sdk.AuthorizeError("invalid_request", "code_challenge is not the S256 digest of a verifier.")
        if (resource := self.authority.resource(params.resource)) is None:
            raise sdk.AuthorizeError(
                "invalid_target", f"The resource must be {self.authority.issuer}/mcp or a profile."
            )
        request = AuthorizationRequest(
            client_id=client.client_id,
            client_name=client.client_name or "",
            redirect_uri=str(params.redirect_uri),
            redirect_uri_given=params.redirect_uri_provided_explicitly,
            code_challenge=params.code_challenge,
            state=params.state,
            resource=resource,
            wants_write=WRITE in (params.scopes or SCOPES),
            expires=int(time.time()) + CONSENT_SECONDS,
        )
        if len(url := self.authority.consent_url(request)) > _REQUEST_CHARS:
            raise sdk.AuthorizeError("invalid_request", "The state is too long.")
        return url

    async def load_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: str
    ) -> _Code | None:
        if (grant := await run_sync(self.authority.grants.by_code, authorization_code)) is None:
            return None
        return _Code(
            grant=grant,
            code=authorization_code,
            client_id=grant.request.client_id,
            scopes=_scopes(grant.may_write),
            expires_at=grant.created + grants.CODE_SECONDS,
            code_challenge=grant.request.code_challenge,
            redirect_uri=AnyUrl(grant.request.redirect_uri),
            redirect_uri_provided_explicitly=grant.request.redirect_uri_given,
        )

    async def exchange_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: _Code
    ) -> OAuthToken:
        return await self._issue(authorization_code.grant, authorization_code.grant.may_write)

    async def load_refresh_token(self, client: OAuthClientInformationFull, refresh_token: str) -> _RefreshToken | None:
        if (grant := await run_sync(self.authority.grants.by_refresh_token, refresh_token)) is None:
            return None
        # A client may repeat what it first asked for, though the owner gave less. It then gets what it was given.
        scopes = [*SCOPES, *self.scope.split()]
        return _RefreshToken(grant=grant, token=refresh_token, client_id=grant.request.client_id, scopes=scopes)

    async def exchange_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: _RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        may_write = refresh_token.grant.may_write and WRITE in clients.known_scopes(scopes)
        return await self._issue(refresh_token.grant, may_write, refresh_token.token)

    async def load_access_token(self, token: str) -> _AccessToken | None:
        if (grant := await run_sync(self.authority.grants.by_access_token, token)) is None:
            return None
        return _AccessToken(
            grant=grant, token=token, client_id=grant.request.client_id, scopes=_scopes(grant.may_write)
        )

    async def revoke_token(self, token: _AccessToken | _RefreshToken) -> None:
        await run_sync(self.authority.grants.revoke, token.grant.id)

    async def _issue(self, grant: Grant, may_write: bool, replacing: str | None = None) -> OAuthToken:
        if self.resource and not self.authority.covers(grant, self.authority.resource(self.resource)):
            raise sdk.TokenError("invalid_target", f"The grant is for {grant.request.resource}.")
        if (tokens := await run_sync(self.authority.grants.issue, grant, may_write, replacing)) is None:
            raise sdk.TokenError("invalid_grant", "It has been used before, so the grant is ended. Sign in again.")
        return OAuthToken(
            access_token=tokens.access,
            refresh_token=tokens.refresh,
            expires_in=grants.ACCESS_SECONDS,
            scope=" ".join(_scopes(may_write)),
        )


def _scopes(may_write: bool) -> list[str]:
    return list(SCOPES) if may_write else [READ]
