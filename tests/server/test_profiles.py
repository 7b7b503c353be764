"""What each profile offers, and what that costs a model."""

import json
import os
import re
import shutil
import sys

import anyio
import pytest
from mcp import Client
from support import PROJECT, Server, request, unchanged

from wiki_kb.catalog import TOOLS, offered
from wiki_kb.server.protocol import describe
from wiki_kb.toolkit.declare import Effect
from wiki_kb.toolkit.profiles import PROFILES

SNAPSHOTS = PROJECT / "tests" / "server" / "schemas"
REFRESH = "REFRESH_SCHEMAS=1 python3 run.py test tests/server/test_profiles.py"
LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("profiles") / "wiki") as running:
        yield running


def listed(server, profile=""):
    return {tool["name"] for tool in server.http.post(f"{server.url}/{profile}", json=LIST).json()["result"]["tools"]}


def test_each_profile_lists_its_own_tools(server):
    offered = {profile: listed(server, profile) for profile in PROFILES}
    families = [offered[profile] for profile in ("wiki", "knowledge", "parallel")]
    assert listed(server) == set(TOOLS) == set().union(*families)
    assert sum(map(len, families)) == len(TOOLS)
    assert {"wiki_search", "wiki_get", "wiki_create", "wiki_update", "wiki_append_timeline"} <= offered["core"]
    assert (len(offered["core"]), len(offered["compose"]), len(offered["retrieval"])) == (16, 25, 8)
    assert offered["parallel"] - offered["compose"] == {name for name in TOOLS if "dispatch" in name}
    assert offered["retrieval"] <= offered["readonly"] & offered["compose"]
    assert {TOOLS[name].effect for name in offered["readonly"]} == {Effect.READ}


@pytest.mark.parametrize("profile", PROFILES)
def test_a_tool_outside_the_profile_cannot_be_called(server, profile):
    with unchanged(server.root):
        for name in TOOLS.keys() - listed(server, profile):
            result = server.http.post(f"{server.url}/{profile}", json=request(name)).json()["result"]
            assert result["isError"]
            assert f"not in the profile {profile!r}" in result["content"][0]["text"]


def test_an_unknown_profile_names_the_real_ones(server):
    reply = server.http.post(f"{server.url}/read-only", json=LIST)
    assert reply.status_code == 404
    assert "readonly" in reply.json()["message"]


def test_a_server_started_with_a_profile_offers_no_more_at_any_address(root):
    with_profile = "import sys; from wiki_kb.cli.main import main; sys.argv += ['--profile=readonly']; main()"
    with Server(root, command=[sys.executable, "-c", with_profile]) as server:
        assert listed(server) == set(offered("readonly").tools)
        assert {"wiki_get", "wiki_create"} & listed(server, "core") == {"wiki_get"}


@pytest.mark.parametrize(("profile", "budget"), [("", 40_000), ("core", 12_000)])
def test_the_list_is_within_its_budget(server, profile, budget):
    assert len(server.http.post(f"{server.url}/{profile}", json=LIST).content) <= budget


@pytest.mark.parametrize("profile", ["", *PROFILES])
def test_the_instructions_are_short_and_name_only_tools_on_offer(server, profile):
    async def instructions():
        async with Client(f"{server.url}/{profile}", mode="legacy") as client:
            return client.instructions

    text = anyio.run(instructions)
    assert len(text.encode()) < 2_000
    assert set(re.findall(r"\w+", text)) & set(TOOLS) <= listed(server, profile)
    if profile in ("", "core"):
        assert all(step in text[:512] for step in ("wiki_search", "source", "rewrite the summary", "diagnostics"))
        assert re.search(r"wiki_\w+", text)[0] == "wiki_brief"


def test_each_tool_matches_its_snapshot():
    """One file for each tool, so that a change to what models read shows up in review."""
    current = {
        name: describe(tool).model_dump(mode="json", by_alias=True, exclude_none=True) for name, tool in TOOLS.items()
    }
    if os.environ.get("REFRESH_SCHEMAS"):
        shutil.rmtree(SNAPSHOTS, ignore_errors=True)
        SNAPSHOTS.mkdir()
        for name, schema in current.items():
            (SNAPSHOTS / f"{name}.json").write_bytes(json.dumps(schema, ensure_ascii=False, indent=2).encode() + b"\n")
    kept = {path.stem: json.loads(path.read_bytes()) for path in SNAPSHOTS.glob("*.json")}
    assert current == kept, f"If the change is meant, run: {REFRESH}"
