"""The OAuth routes: the SDK's handlers, with what they leave out. That is metadata documents, `iss` and rate limits."""

from collections.abc import Awaitable, Callable

from mcp.server.auth import routes as sdk
from mcp.server.auth.handlers.authorize import AuthorizationHandler
from mcp.server.auth.handlers.metadata import MetadataHandler
from mcp.server.auth.handlers.register import RegistrationHandler
from mcp.server.auth.handlers.revoke import RevocationHandler
from mcp.server.auth.handlers.token import TokenHandler
from mcp.server.auth.middleware.client_auth import ClientAuthenticator
from mcp.server.auth.provider import construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.transport_security import RequestBodyLimitMiddleware
from pydantic import AnyHttpUrl
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from wiki_kb.errors import InvalidInputError, StorageError
from wiki_kb.oauth.authority import Authority
from wiki_kb.oauth.clients import SCOPES
from wiki_kb.oauth.documents import Documents, is_document_url
from wiki_kb.oauth.provider import Provider
from wiki_kb.server.throttle import Throttle

Handler = Callable[[Request], Awaitable[Response]]
_BODY_BYTES = 32 * 1024
_REGISTRATION = ClientRegistrationOptions(enabled=True, default_scopes=list(SCOPES))


def oauth_routes(authority: Authority) -> list[Route]:
    handlers = _Handlers(authority)
    posted = {
        sdk.REGISTRATION_PATH: RegistrationHandler(Provider(authority), _REGISTRATION).handle,
        sdk.TOKEN_PATH: handlers.token,
        sdk.REVOCATION_PATH: handlers.revoke,
    }
    routes = [Route(sdk.AUTHORIZATION_PATH, handlers.throttled(handlers.authorize))]
    for path, handler in posted.items():
        app = sdk.cors_middleware(handlers.throttled(handler), ["POST"])
        routes.append(Route(path, RequestBodyLimitMiddleware(app, _BODY_BYTES), methods=["POST", "OPTIONS"]))
    return routes + _discovery(authority)


def _discovery(authority: Authority) -> list[Route]:
    # Clients compare issuers exactly, and only this model keeps pydantic from adding a slash.
    issuer = AuthSettings.model_validate({"issuer_url": authority.issuer, "resource_server_url": None}).issuer_url
    metadata = sdk.build_metadata(issuer, None, _REGISTRATION, RevocationOptions(enabled=True))
    metadata.scopes_supported = list(SCOPES)
    metadata.client_id_metadata_document_supported = True
    metadata.authorization_response_iss_parameter_supported = True
    # claude.ai wants `resource` to be the address as the user typed it, so each spelling has a document.
    resources = [
        route
        for path in authority.paths
        for url in (authority.issuer + path, f"{authority.issuer}{path}/")
        for route in sdk.create_protected_resource_routes(AnyHttpUrl(url), [issuer], list(SCOPES), "Wiki KB")
    ]
    documents = {
        "/.well-known/oauth-authorization-server": sdk.cors_middleware(MetadataHandler(metadata).handle, ["GET"]),
        "/.well-known/oauth-protected-resource": resources[0].endpoint,
    }
    return resources + [Route(path, app, methods=["GET", "OPTIONS"]) for path, app in documents.items()]


class _Handlers:
    def __init__(self, authority: Authority) -> None:
        self._authority = authority
        self._documents = Documents()
        self._throttle = Throttle("failed OAuth requests")

    def throttled(self, handler: Handler) -> Handler:
        async def handle(request: Request) -> Response:
            await self._throttle.pause(request.scope)
            try:
                response = await handler(request)
            except StorageError as error:
                return _error(503, "temporarily_unavailable", error.message)
            if response.status_code >= 400 and (seconds := self._throttle.record_failure(request.scope)):
                response = _error(429, "temporarily_unavailable", f"Too many failed requests. Wait {seconds} seconds.")
                response.headers["Retry-After"] = str(seconds)
            return response

        return handle

    async def authorize(self, request: Request) -> Response:
        client_id, issuer = request.query_params.get("client_id", ""), self._authority.issuer
        if request.method != "GET":  # The SDK reads the parameters of a HEAD from its body.
            return Response(status_code=405, headers={"Allow": "GET"})
        try:
            described = await self._documents.client(client_id) if is_document_url(client_id) else None
        except InvalidInputError as error:
            return _error(400, "invalid_client", error.message)
        response = await AuthorizationHandler(Provider(self._authority, described)).handle(request)
        # Any redirect but the one to the consent screen takes an error to the client.
        if (location := response.headers.get("location")) and not location.startswith(f"{issuer}/ui/consent?"):
            response.headers["location"] = construct_redirect_uri(location, iss=issuer)
        return response

    async def token(self, request: Request) -> Response:
        form = await request.form(max_files=0)
        provider = Provider(self._authority, resource=str(form.get("resource", "")), scope=str(form.get("scope", "")))
        response: Response = await TokenHandler(provider, ClientAuthenticator(provider)).handle(request)
        return response

    async def revoke(self, request: Request) -> Response:
        provider = Provider(self._authority)
        return await RevocationHandler(provider, ClientAuthenticator(provider)).handle(request)


def _error(status: int, code: str, description: str) -> Response:
    return JSONResponse({"error": code, "error_description": description}, status, {"Cache-Control": "no-store"})
