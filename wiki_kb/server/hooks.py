"""The hooks that give a coding agent its memory unasked: the brief at the start, and an import at the end."""

import json
import shlex
import sys
from typing import Any
from urllib.parse import urlsplit

from wiki_kb.errors import InvalidInputError
from wiki_kb.server.clients import address_of, headers_for
from wiki_kb.settings import Settings
from wiki_kb.toolkit.lean import REPLIES_HEADER

WHERE = {
    "claude-code": "Merge this into ~/.claude/settings.json:",
    "codex": "Merge this into ~/.codex/hooks.json. Codex then asks you to trust each hook:",
}
_CONNECT_SECONDS = 1
_FETCH_SECONDS = 3


def hooks(settings: Settings, client: str, *, agent: str = "", url: str = "", capture: bool = False) -> str:
    if client not in WHERE:
        raise InvalidInputError(f"There are hooks only for {' and '.join(WHERE)}.")
    events = {"SessionStart": _group(_fetch_brief(settings, agent.strip() or client, url), _FETCH_SECONDS + 2)}
    if capture:
        if settings.published_at or (url and not (settings.root / ".git").exists()):
            raise InvalidInputError(
                "--capture imports on the client's own machine, so it needs the wiki's folder there, or a clone that "
                "you sync. Run this on that machine, with --root."
            )
        events["SessionEnd"] = _group(_import_transcript(settings, client), 1)
    return json.dumps({"hooks": events}, ensure_ascii=False, indent=2)


def _group(command: str, seconds: int) -> list[dict[str, Any]]:
    return [{"hooks": [{"type": "command", "command": command, "timeout": seconds}]}]


def _fetch_brief(settings: Settings, agent: str, url: str) -> str:
    """Whatever it prints goes to the model, so a failure prints nothing."""
    address = address_of(settings, url)
    command = ["curl", "-q", "-fs", "--connect-timeout", str(_CONNECT_SECONDS), "--max-time", str(_FETCH_SECONDS)]
    if urlsplit(address).hostname in ("localhost", "127.0.0.1", "::1"):
        command += ["--noproxy", "*"]
    for name, value in headers_for(settings, agent).items():
        command += ["-H", f"{name}: {value}"] if name != REPLIES_HEADER else []
    return f"{shlex.join([*command, f'{address}/brief'])} 2>/dev/null || true"


def _import_transcript(settings: Settings, client: str) -> str:
    """A client gives its last hook about a second, so the import goes on by itself.

    It leaves the project's folder, whose .env and modules are not meant for us.
    """
    command = shlex.join([sys.executable, "-m", "wiki_kb", "import", "hook", client, "--root", str(settings.root)])
    return f'input=$(cat); (cd / && printf %s "$input" | nohup {command}) >/dev/null 2>&1 &'
