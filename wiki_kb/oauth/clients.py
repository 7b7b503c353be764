"""Clients: where one may send the browser, and dynamic registration, in which the client's ID is the whole record."""

import secrets
from collections.abc import Sequence

from mcp.server.auth.provider import RegistrationError
from mcp.shared.auth import OAuthClientInformationFull
from pydantic import AnyUrl

from wiki_kb.oauth.signing import Signer
from wiki_kb.server.public_url import LOOPBACK_HOSTS

READ, WRITE = SCOPES = ("read", "write")
CLIENT_ID_CHARS = 2_000
_NAME_CHARS = 100
# An app may have a scheme of its own, such as cursor://. These are the browser's.
_BROWSER_SCHEMES = ("http", "ws", "wss", "ftp", "file", "data", "blob", "about", "javascript", "vbscript")


class Client(OAuthClientInformationFull):
    def validate_scope(self, requested_scope: str | None) -> list[str]:
        return known_scopes((requested_scope or "").split())

    def validate_redirect_uri(self, redirect_uri: AnyUrl | None) -> AnyUrl:
        """A program on the user's computer listens on whatever port is free, so there the port does not count."""
        if redirect_uri and is_loopback(redirect_uri):
            own = (_without_port(uri) for uri in self.redirect_uris or () if is_loopback(uri))
            if is_safe_redirect(redirect_uri) and _without_port(redirect_uri) in own:
                return redirect_uri
        return super().validate_redirect_uri(redirect_uri)


def known_scopes(asked: Sequence[str]) -> list[str]:
    """Clients add scopes such as `openid` and `offline_access` unasked. Those mean nothing here."""
    return [READ] if READ in asked and WRITE not in asked else list(SCOPES)


def is_loopback(uri: AnyUrl) -> bool:
    return uri.scheme == "http" and uri.host in LOOPBACK_HOSTS


def _without_port(uri: AnyUrl) -> tuple[str | None, str, str | None]:
    return uri.host, uri.path or "/", uri.query


def is_safe_redirect(uri: AnyUrl) -> bool:
    plain = uri.fragment is None and not uri.username and not uri.password
    return plain and (is_loopback(uri) or uri.scheme not in _BROWSER_SCHEMES)


def destination(redirect_uri: str) -> str:
    """What to show the owner: a web site's host, or an app's scheme."""
    uri = AnyUrl(redirect_uri)
    return str(uri.host) if uri.scheme in ("http", "https") else f"{uri.scheme}:"


def shown_name(name: str | None) -> str:
    """Without the control characters with which a name could rearrange the page around it."""
    return " ".join("".join(c if c.isprintable() else " " for c in (name or "")[:_NAME_CHARS]).split())


def register(signer: Signer, client: OAuthClientInformationFull) -> None:
    """Replace the ID and the secret that the SDK made up with ones that need no record."""
    uris: Sequence[AnyUrl] = client.redirect_uris or ()
    if not all(map(is_safe_redirect, uris)):
        raise RegistrationError(
            "invalid_redirect_uri",
            "A redirect URI must use HTTPS, HTTP on loopback, or an app's own scheme, with no user name or fragment.",
        )
    record = [secrets.token_urlsafe(6), shown_name(client.client_name), client.token_endpoint_auth_method]
    client.client_id = signer.sign("client", [*record, *map(str, uris)])
    if len(client.client_id) > CLIENT_ID_CHARS:
        raise RegistrationError("invalid_client_metadata", "The redirect URIs are too many or too long.")
    if client.client_secret:
        client.client_secret = signer.signature("secret", client.client_id)


def registered(signer: Signer, client_id: str) -> Client | None:
    if (record := signer.verify("client", client_id)) is None:
        return None
    _, name, method, *uris = record
    secret = None if method == "none" else signer.signature("secret", client_id)
    return Client(
        client_id=client_id,
        client_name=name,
        client_secret=secret,
        token_endpoint_auth_method=method,
        redirect_uris=uris,
    )
