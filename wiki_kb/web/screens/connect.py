"""The screen that says how to connect a client."""

from pydantic import SecretStr

from wiki_kb.core.call import Call
from wiki_kb.server.clients import HOSTED, WHERE, configuration
from wiki_kb.server.hosted import steps
from wiki_kb.web.view import Parameters, View

_NAMES = {
    "claude-code": "Claude Code",
    "claude-desktop": "Claude Desktop",
    "gemini-cli": "Gemini CLI",
    "vscode": "VS Code",
}


def connect(call: Call, asked: Parameters) -> View:
    settings = call.store.settings
    keyed = bool(settings.api_keys or settings.api_key.get_secret_value())
    # Whoever holds a read key may look, so the real keys stay out.
    keyless = settings.model_copy(update={"api_key": SecretStr("YOUR_KEY" if keyed else ""), "api_keys": ()})
    clients = [
        (_NAMES.get(client, client.title()), where, configuration(keyless, client, url=asked["server"]))
        for client, where in WHERE.items()
    ]
    clients += [(name, "Follow these steps:", steps(settings, client)) for client, name in HOSTED.items()]
    return View("connect", {"clients": clients, "keyed": keyed, "endpoint": asked["server"] + "mcp"})
