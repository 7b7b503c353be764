"""The steps for a hosted client, which has no configuration file and signs in with OAuth."""

from wiki_kb.server.chatgpt import ADDRESS
from wiki_kb.server.clients import HOSTED, endpoint
from wiki_kb.server.public_url import public_url
from wiki_kb.settings import Settings

_PLACEHOLDER = "https://wiki.example.com"
_ADDING = {
    "chatgpt": "In ChatGPT's settings on the web, turn on developer mode, and create an app (a connector) with OAuth",
    "claude-ai": "In claude.ai's settings on the web, under Connectors, add a custom connector",
}


def steps(settings: Settings, client: str, *, agent: str = "", url: str = "", profile: str = "") -> str:
    """They hold no key, so anyone may see them."""
    site = public_url(settings)
    address = endpoint(settings, url or site or _PLACEHOLDER, profile)
    if address.endswith("/mcp"):
        address += f"/{ADDRESS}" if client == "chatgpt" else "/core"
    base = address.rpartition("/mcp")[0]
    listed = [
        f"{_ADDING[client]}. Leave the client ID and secret empty. The address is:\n   {address}",
        "Connect. Your browser opens this wiki: log in with your key, which the client never sees.",
        f"Check where access goes, name the agent{f' {agent!r}' if agent else ''}, and let it read, or read and write.",
        f"Turn the connector on in a conversation. To take its access back, open {base}/ui/grants",
    ]
    if not (site == base and site.startswith("https://")):
        listed.insert(
            0,
            f"{HOSTED[client]} connects from the internet. Serve the wiki over HTTPS, set MCP_PUBLIC_URL to that "
            "address and MCP_API_KEY to a long key, and restart. docs/remote.md has a recipe.",
        )
    return "\n".join(f"{number}. {step}" for number, step in enumerate(listed, 1))
