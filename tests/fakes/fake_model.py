"""A scripted model behind a real HTTP server on loopback, speaking the OpenAI or the Anthropic protocol."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import pytest

KEY = "sk-secret-3f9c1e7a"
PROTOCOLS = ("custom", "anthropic")


@dataclass
class Raw:
    status: int
    body: str = '{"error": {"type": "error", "message": "Not now"}}'
    retry_after: str = ""


@dataclass
class CutOff:
    """An answer or a list of calls, at which the model ran out of tokens."""

    turn: object


def call(tool, **arguments):
    return [(tool, arguments)]


def facet(title, content="It reaches 1,300 degrees.", *, mount=True):
    """The calls that file one facet. Without `parent_ref`, a sub-agent's mount goes to its staging group."""
    entity = title.partition(" · ")[0]
    calls = call("kms_create_entity", names=[{"full": entity}], definition=f"What {entity} is.")
    calls += call("kms_create_knowledge", title=title, knowledge_type="aspect", entities=[entity], content=content)
    return calls + (call("kms_link_orphans", knowledge_titles=[title]) if mount else [])


def _text(content):
    return content if isinstance(content, str) else "".join(block.get("text", "") for block in content or ())


class Request:
    def __init__(self, body, headers):
        self.body, self.headers = body, headers
        messages = body["messages"]
        self.system = _text(body.get("system")) + "".join(
            _text(m["content"]) for m in messages if m["role"] == "system"
        )
        self.said = list(filter(None, (_text(m["content"]) for m in messages if m["role"] == "user")))
        self.step = sum(m["role"] == "assistant" for m in messages)
        self.tools = {tool.get("function", tool)["name"] for tool in body.get("tools", ())}
        blocks = [block for m in messages if isinstance(m.get("content"), list) for block in m["content"]]
        results = [m for m in messages if m["role"] == "tool"] + [b for b in blocks if b["type"] == "tool_result"]
        self.results = [_text(result["content"]) for result in results]


class FakeModel(ThreadingHTTPServer):
    """`scripts` maps a word of the first message to turns, of which the last repeats.

    A turn is an answer, a list of calls, a Raw reply, or a function of the request that returns one of those.
    """

    def __init__(self, scripts, protocol):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.scripts = scripts if isinstance(scripts, dict) else {"": scripts}
        self.protocol = protocol
        self.url = f"http://127.0.0.1:{self.server_port}" + ("/v1" if protocol == "custom" else "")
        self.requests = []
        self.released = threading.Event()
        self.ids = count()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def about(self, word):
        return [request for request in self.requests if word in request.said[0]]

    def close(self):
        self.released.set()
        self.shutdown()
        self.server_close()


def held(turn="Done."):
    """A turn that comes only once the test sets the server's `released`."""

    def wait(request):
        request.server.released.wait(60)
        return turn

    return wait


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = Request(json.loads(self.rfile.read(int(self.headers["content-length"]))), self.headers)
        request.server = server
        server.requests.append(request)
        turns = next(turns for word, turns in server.scripts.items() if word in request.said[0])
        turn = turns[min(request.step, len(turns) - 1)]
        turn = turn(request) if callable(turn) else turn
        path, shape = ("/v1/chat/completions", _openai) if server.protocol == "custom" else ("/v1/messages", _anthropic)
        if self.path.partition("?")[0] != path:
            turn = Raw(404)
        if not isinstance(turn, Raw):
            cut, turn = (True, turn.turn) if isinstance(turn, CutOff) else (False, turn)
            calls = [] if isinstance(turn, str) else [(f"call_{next(server.ids)}", *each) for each in turn]
            reply = shape(None if calls else turn, calls, cut)
            turn = Raw(200, json.dumps({"id": "reply", "model": "scripted", **reply}))
        with suppress(ConnectionError):
            self.send_response(turn.status)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(turn.body.encode())))
            if turn.retry_after:
                self.send_header("retry-after", turn.retry_after)
            self.end_headers()
            self.wfile.write(turn.body.encode())

    def log_message(self, *_):
        pass


def _openai(text, calls, cut):
    message = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
            for id, name, arguments in calls
        ]
    choice = {"index": 0, "message": message, "finish_reason": "length" if cut else "tool_calls" if calls else "stop"}
    return {"object": "chat.completion", "created": 1, "choices": [choice]}


def _anthropic(text, calls, cut):
    uses = [{"type": "tool_use", "id": id, "name": name, "input": arguments} for id, name, arguments in calls]
    return {
        "type": "message",
        "role": "assistant",
        "content": uses or [{"type": "text", "text": text}],
        "stop_reason": "max_tokens" if cut else "tool_use" if calls else "end_turn",
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }


class Models:
    """Starts scripted models, and adds each to the pool in the providers' file."""

    def __init__(self, file):
        self.file = file
        self.servers = []

    def add(self, scripts, protocol="custom", key=KEY):
        self.servers.append(server := FakeModel(scripts, protocol))
        server.key = key
        providers = [
            {"id": f"p{number}", "provider_type": each.protocol, "api_key": each.key, "base_url": each.url}
            for number, each in enumerate(self.servers)
        ]
        pool = [{"provider_id": provider["id"], "model": "scripted"} for provider in providers]
        self.file.write_text(json.dumps({"providers": providers, "pool": pool}))
        return server


@pytest.fixture(autouse=True, name="models")
def models_fixture(tmp_path, monkeypatch):
    monkeypatch.setenv("WIKI_PROVIDERS_FILE", str(tmp_path / "settings.json"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr("wiki_kb.agents.pool.PAUSES", (0, 0))
    models = Models(tmp_path / "settings.json")
    yield models
    for server in models.servers:
        server.close()
