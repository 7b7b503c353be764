"""The configuration that each MCP client needs to reach this wiki."""

import json
import re
import shlex
import sys
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from wiki_kb.errors import InvalidInputError
from wiki_kb.settings import Settings
from wiki_kb.toolkit.lean import REPLIES_HEADER

_NAME = "wiki-kb"
_URL = re.compile(r"(https?://[^\s/?#@]+(?:/[^\s?#]*?)??)(?:/mcp(?:/(\w+))?)?/?")
WHERE = {
    "claude-code": "Run this command:",
    "claude-desktop": "Merge this into claude_desktop_config.json (Settings > Developer > Edit Config), and restart:",
    "codex": "Add this to ~/.codex/config.toml:",
    "cursor": "Merge this into ~/.cursor/mcp.json:",
    "gemini-cli": "Merge this into ~/.gemini/settings.json:",
    "vscode": 'Merge this into mcp.json (the command "MCP: Open User Configuration"):',
}
# These have steps to follow in place of a configuration.
HOSTED = {"chatgpt": "ChatGPT", "claude-ai": "claude.ai"}


@dataclass(frozen=True)
class _Remote:
    url: str
    headers: dict[str, str]


def base_url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def configuration(settings: Settings, client: str, *, agent: str = "", url: str = "", profile: str = "") -> str:
    if client not in WHERE:
        raise InvalidInputError(
            f"There is no client {client[:100]!r}. The clients are: {', '.join([*WHERE, *HOSTED])}."
        )
    agent = agent.strip() or client
    # From a container, this program and the wiki's path would mean nothing to the client.
    if client == "claude-desktop" and not url and not settings.published_at:
        # It starts servers with little of PATH and no known working folder, so every path is absolute.
        arguments = ["-m", "wiki_kb", "stdio", "--root", str(settings.root), "--agent", agent, "--replies", "lean"]
        arguments += ["--profile", profile] if profile else []
        return _json("mcpServers", {"command": sys.executable, "args": arguments})
    remote = _Remote(endpoint(settings, url, profile), headers_for(settings, agent))
    match client:
        case "claude-code":
            headers = (part for name, value in remote.headers.items() for part in ("--header", f"{name}: {value}"))
            return shlex.join(
                ["claude", "mcp", "add", "--transport", "http", "--scope", "user", _NAME, remote.url, *headers]
            )
        case "claude-desktop":
            return _json("mcpServers", _bridged(remote))
        case "codex":
            pairs = ", ".join(f"{_quoted(name)} = {_quoted(value)}" for name, value in remote.headers.items())
            return f"[mcp_servers.{_NAME}]\nurl = {_quoted(remote.url)}\nhttp_headers = {{ {pairs} }}"
        case "cursor":
            return _json("mcpServers", {"url": remote.url, "headers": remote.headers})
        case "gemini-cli":
            return _json("mcpServers", {"httpUrl": remote.url, "headers": remote.headers})
    return _json("servers", {"type": "http", "url": remote.url, "headers": remote.headers})


def endpoint(settings: Settings, url: str, profile: str) -> str:
    match = _parsed(settings, url)
    return "/".join(filter(None, (match[1], "mcp", profile or match[2])))


def address_of(settings: Settings, url: str) -> str:
    """The server itself, even where `url` is that of its MCP endpoint."""
    return _parsed(settings, url)[1]


def _parsed(settings: Settings, url: str) -> re.Match[str]:
    if not (match := _URL.fullmatch(url or _local_url(settings))):
        raise InvalidInputError("--url is the server's address, such as http://nas.local:8764.")
    return match


def _local_url(settings: Settings) -> str:
    """The server as this machine reaches it, or as the host does if this is a container."""
    host, port = settings.host, str(settings.port)
    if settings.published_at:
        host, _, port = settings.published_at.rpartition(":")
        if not port.isdecimal():
            raise InvalidInputError("MCP_PUBLISHED_AT must be an address and a port, such as 0.0.0.0:8764.")
    host = host.strip("[]")
    return base_url("127.0.0.1" if host in ("", "0.0.0.0", "::") else host, int(port))


def headers_for(settings: Settings, agent: str) -> dict[str, str]:
    headers = {"X-Agent-Name": quote(agent), REPLIES_HEADER: "lean"}
    own = next((key.secret for key in settings.api_keys if key.name == agent), settings.api_key)
    if secret := own.get_secret_value():
        headers["Authorization"] = f"Bearer {secret}"
    elif settings.api_keys:
        names = ", ".join(key.name for key in settings.api_keys)
        raise InvalidInputError(
            f"MCP_API_KEYS has no key for {agent!r}. Add one, or pass --agent with one of: {names}."
        )
    return headers


def _bridged(remote: _Remote) -> dict[str, Any]:
    """Claude Desktop's file takes only commands. On Windows it splits arguments at spaces, so values go in `env`."""
    variables = {name: "WIKI_KB_" + name.upper().replace("-", "_") for name in remote.headers}
    arguments = ["-y", "mcp-remote", remote.url, "--allow-http"]
    for name, variable in variables.items():
        arguments += ["--header", f"{name}:${{{variable}}}"]
    return {"command": "npx", "args": arguments, "env": {variables[n]: value for n, value in remote.headers.items()}}


def _json(section: str, entry: dict[str, Any]) -> str:
    return json.dumps({section: {_NAME: entry}}, ensure_ascii=False, indent=2)


def _quoted(text: str) -> str:
    """A JSON string is also a TOML string."""
    return json.dumps(text, ensure_ascii=False)
