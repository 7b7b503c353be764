"""The printed hooks, run by a shell on the input that the clients document."""

import json
import socket
import subprocess

import pytest
from exports import DAY, claude_code, codex, codex_item, lines
from support import Server, cli, eventually, put, subjects

from wiki_kb import InvalidInputError
from wiki_kb.operations.brief import TITLE
from wiki_kb.server import hooks as client_hooks
from wiki_kb.server.clients import configuration
from wiki_kb.settings import load_settings

KEY = "it's a $(long) key, and `no` command"


def hooks(root, client="claude-code", **options):
    return json.loads(client_hooks.hooks(load_settings(root=root), client, **options))["hooks"]


def run(printed, event, **fields):
    ((hook,),) = [group["hooks"] for group in printed[event]]
    given = {"session_id": "s1", "transcript_path": None, "cwd": "/", "hook_event_name": event, **fields}
    done = subprocess.run(["sh", "-c", hook["command"]], input=json.dumps(given), capture_output=True, encoding="utf-8")
    assert (hook["type"], done.returncode, done.stderr) == ("command", 0, "")
    return done.stdout


def test_the_start_hook_prints_the_brief_or_nothing(wiki, root, monkeypatch):
    wiki.create("窑")
    monkeypatch.setenv("MCP_API_KEY", KEY.replace(" ", "-"))
    with Server(root) as server:
        printed = json.loads(cli("connect", "codex", "--hooks", "--url", server.url, "--root", root).stdout)["hooks"]
        assert list(printed) == ["SessionStart"]
        brief = run(printed, "SessionStart", source="startup")
        assert brief.startswith(TITLE) and "窑" in brief
        monkeypatch.setenv("MCP_API_KEY", "another-key-that-is-long-enough")
        assert run(hooks(root, url=server.base), "SessionStart", source="resume") == ""
    assert run(printed, "SessionStart", source="startup") == ""


def test_the_start_hook_gives_up_on_a_server_that_never_answers(root, monkeypatch):
    monkeypatch.setattr(client_hooks, "_FETCH_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert run(hooks(root, url=f"http://127.0.0.1:{silent.getsockname()[1]}"), "SessionStart") == ""


BRIEF = f"{TITLE}, Tuesday\nFrom the wiki"
SESSIONS = {
    "claude-code": [claude_code("1", None, "user", BRIEF), claude_code("2", "1", "user", "Fire it")],
    "codex": [codex_item("developer", BRIEF), codex("event_msg", type="user_message", message="Fire it")],
}


@pytest.mark.parametrize("client", SESSIONS)
def test_the_capture_hook_imports_the_transcript_without_the_brief(open_wiki, tmp_path, client):
    root = open_wiki(tmp_path / "my wiki's folder").root
    transcript = put(tmp_path, "a $session.jsonl", lines(*SESSIONS[client]))
    assert run(hooks(root, client, capture=True), "SessionEnd", transcript_path=str(transcript), reason="exit") == ""
    kept = root / f"raw/{client}/{DAY}-fire-it.md"
    eventually(kept.exists, 60)
    assert kept.read_text(encoding="utf-8").endswith("# Fire it\n\nuser: Fire it\n")
    assert subjects(root)[0] == f"[wiki-brain] import: 1 from {client}"


def test_capture_passes_over_no_transcript_and_logs_a_failure(wiki, root):
    assert cli("import", "hook", "codex", "--root", root, input='{"transcript_path": null}').returncode == 0
    assert cli("import", "hook", "codex", "--root", root, input='{"transcript_path": "gone"}').returncode == 1
    assert "There is no file or folder gone" in (root / ".wiki-kb/capture.log").read_text(encoding="utf-8")


def test_hooks_that_could_not_work_are_refused(root):
    with pytest.raises(InvalidInputError, match="only for claude-code and codex"):
        hooks(root, "cursor")
    with pytest.raises(InvalidInputError, match="needs the wiki's folder"):
        hooks(root, url="http://nas.local:8764", capture=True)


def test_gemini_cli_gets_the_key_that_it_reads(root):
    printed = json.loads(configuration(load_settings(root=root), "gemini-cli", profile="core"))
    assert printed["mcpServers"]["wiki-kb"]["httpUrl"] == "http://127.0.0.1:8764/mcp/core"
