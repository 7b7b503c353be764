"""Client ID metadata documents. A stranger chooses the address, so the fetch must not reach the owner's network."""

import ipaddress
import re
import socket
import time
from functools import cache

import anyio
import httpx2
from pydantic import AnyUrl, BaseModel, Field, ValidationError

from wiki_kb.errors import InvalidInputError
from wiki_kb.oauth.clients import CLIENT_ID_CHARS, Client, is_safe_redirect, shown_name

DOCUMENT_BYTES = 32 * 1024
FETCH_SECONDS = 5.0
_REDIRECTS = 3
_MOST_CACHED = 100
_DEFAULT_AGE, _LONGEST_AGE = 300, 24 * 3600
_CLIENT_ID = re.compile(r"https://[^/?#@\\\s]+(?!\S*/\.\.?(?:[/?]|$))/[^?#\\\s][^#\\\s]*")
_NAT64 = ipaddress.IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = ipaddress.IPv6Network("2000::/3")
# Reading the certificates takes long enough to hold up every other request.
_tls_context = cache(httpx2.create_ssl_context)


class _Document(BaseModel):
    client_id: str
    client_name: str = Field(min_length=1)
    redirect_uris: list[AnyUrl] = Field(min_length=1)
    token_endpoint_auth_method: str = "none"
    # ChatGPT prefers private_key_jwt in the field above, and offers "none" only here.
    token_endpoint_auth_methods_supported: list[str] = []


def is_document_url(client_id: str) -> bool:
    return client_id.startswith(("https://", "http://"))


class Documents:
    def __init__(self) -> None:
        self._cache: dict[str, tuple[float, Client]] = {}

    async def client(self, client_id: str) -> Client:
        """The client that the document at this address describes."""
        expiry, cached = self._cache.get(client_id, (0.0, None))
        if cached and time.monotonic() < expiry:
            return cached
        if len(client_id) > CLIENT_ID_CHARS or not _CLIENT_ID.fullmatch(client_id):
            raise _unusable("its address must be HTTPS, with a path, and with no user name, dot segment or fragment")
        try:
            with anyio.fail_after(FETCH_SECONDS):
                body, headers = await _fetch(httpx2.URL(client_id))
        except TimeoutError:
            raise _unusable(f"it did not arrive within {FETCH_SECONDS:g} seconds") from None
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError, UnicodeError, OverflowError) as error:
            raise _unusable(f"fetching it failed ({type(error).__name__})") from None
        client = _parse(client_id, body)
        if len(self._cache) >= _MOST_CACHED:
            del self._cache[next(iter(self._cache))]
        self._cache[client_id] = time.monotonic() + _seconds_fresh(headers), client
        return client


def _unusable(reason: str) -> InvalidInputError:
    return InvalidInputError(f"The client's metadata document cannot be used: {reason}.")


async def resolve(host: str) -> list[str]:
    return [str(found[4][0]) for found in await anyio.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def transport() -> httpx2.AsyncBaseTransport:
    """With no proxy, which would look the name up again."""
    return httpx2.AsyncHTTPTransport(verify=_tls_context())


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        # These forms carry an IPv4 address, and lead to it.
        inner = ipaddress.IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
        return is_public(str(inner)) if inner else ip.is_global and ip in _GLOBAL_UNICAST
    return ip.is_global and not ip.is_multicast


async def _fetch(url: httpx2.URL) -> tuple[bytes, httpx2.Headers]:
    for _ in range(_REDIRECTS + 1):
        if url.scheme != "https":
            raise _unusable("it redirects to an address that is not HTTPS")
        # A connection of its own for each host, so that each proves its own name.
        async with transport() as connection:
            response = await _get(connection, url)
            if response.has_redirect_location:
                url = url.join(response.headers["location"])
                continue
            if response.status_code != 200:
                raise _unusable(f"its server answered {response.status_code}")
            body = b""
            # Raw, so that a small compressed reply cannot unpack into a huge one.
            async for chunk in response.aiter_raw():
                if len(body := body + chunk) > DOCUMENT_BYTES:
                    raise _unusable(f"it is over {DOCUMENT_BYTES // 1024} KiB")
            return body, response.headers
    raise _unusable(f"it redirects more than {_REDIRECTS} times")


async def _get(connection: httpx2.AsyncBaseTransport, url: httpx2.URL) -> httpx2.Response:
    """Connects to the very addresses that were checked, since a second lookup could give another answer."""
    host = url.raw_host.decode("ascii")
    addresses = await resolve(host)
    if not addresses or not all(map(is_public, addresses)):
        raise _unusable("its address is not on the public internet")
    headers = {"Host": url.netloc.decode("ascii"), "Accept": "application/json", "Accept-Encoding": "identity"}
    headers["User-Agent"] = "wiki-kb"
    extensions = {"sni_hostname": host, "timeout": {"connect": FETCH_SECONDS / 2}}
    *earlier, last = (
        httpx2.Request("GET", url.copy_with(host=address), headers=headers, extensions=extensions)
        for address in addresses
    )
    for request in earlier:
        try:
            return await connection.handle_async_request(request)
        except (httpx2.ConnectError, httpx2.ConnectTimeout):
            continue  # Many a home network has an IPv6 address and no route for it.
    return await connection.handle_async_request(last)


def _parse(client_id: str, body: bytes) -> Client:
    try:
        document = _Document.model_validate_json(body.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError:
        raise _unusable("it is not a JSON object with client_id, client_name and redirect_uris") from None
    if document.client_id != client_id:
        raise _unusable("its client_id is not its own address")
    if "none" not in (document.token_endpoint_auth_method, *document.token_endpoint_auth_methods_supported):
        raise _unusable("it does not offer the token endpoint authentication method 'none'")
    return Client(
        client_id=client_id,
        client_name=shown_name(document.client_name),
        redirect_uris=list(filter(is_safe_redirect, document.redirect_uris)),
        token_endpoint_auth_method="none",
    )


def _seconds_fresh(headers: httpx2.Headers) -> int:
    control = headers.get("cache-control", "").lower()
    if "no-store" in control or "no-cache" in control:
        return 0
    age = re.search(r"max-age=(\d{1,10})", control)
    return min(int(age[1]), _LONGEST_AGE) if age else _DEFAULT_AGE
