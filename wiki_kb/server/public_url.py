"""The address at which the internet reaches this server, and what a server that has one must have."""

import re

from pydantic import AnyHttpUrl, ValidationError

from wiki_kb.errors import InvalidInputError
from wiki_kb.settings import Settings

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "[::1]")
_SHORTEST_KEY = 32
# People paste the address that they give their client, or the one in their browser.
_OWN_PATH = re.compile(r"/(?:(?:mcp(?:/\w+)?|ui)/?)?")
_MAKE_A_KEY = "`openssl rand -hex 24` makes a good one."


def public_url(settings: Settings) -> str:
    """MCP_PUBLIC_URL as an origin, with no slash at its end. Empty where it is not set, and OAuth is off."""
    if not settings.public_url:
        return ""
    try:
        url = AnyHttpUrl(settings.public_url)
    except ValidationError:
        raise InvalidInputError("MCP_PUBLIC_URL must be a whole address, such as https://wiki.example.com.") from None
    if url.scheme != "https" and url.host not in LOOPBACK_HOSTS:
        raise InvalidInputError(
            "MCP_PUBLIC_URL must start with https://, since tokens cross the internet. "
            "Plain HTTP is only for localhost, 127.0.0.1 and [::1]."
        )
    if url.username or url.password or url.query or url.fragment or not _OWN_PATH.fullmatch(url.path or "/"):
        raise InvalidInputError(
            "MCP_PUBLIC_URL may hold only a host name and a port: the wiki must be at the root of its host."
        )
    _require_long_keys(settings)
    return "/".join(str(url).split("/")[:3])


def _require_long_keys(settings: Settings) -> None:
    if not (settings.api_key or any(key.may_write for key in settings.api_keys)):
        raise InvalidInputError(f"MCP_PUBLIC_URL needs MCP_API_KEY, with which you approve clients. {_MAKE_A_KEY}")
    keys = [("MCP_API_KEY", settings.api_key)]
    keys += [(f"the key of {key.name!r} in MCP_API_KEYS", key.secret) for key in settings.api_keys]
    if short := [name for name, secret in keys if 0 < len(secret) < _SHORTEST_KEY]:
        raise InvalidInputError(
            f"With MCP_PUBLIC_URL, every key needs at least {_SHORTEST_KEY} characters. "
            f"Too short: {', '.join(short)}. {_MAKE_A_KEY}"
        )
