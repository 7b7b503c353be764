"""The agent loop and the model pool, against scripted models over HTTP."""

import asyncio
import json
import logging
import os
import sys
import threading
from contextlib import closing

import pytest
from fake_model import KEY, PROTOCOLS, Raw, call, facet, held, models_fixture  # noqa: F401
from support import git, unchanged

from wiki_kb.agents.conversation import Conversation
from wiki_kb.agents.providers import load_providers, require_providers, save_providers
from wiki_kb.agents.roles import COMPOSE, PARALLEL, RETRIEVAL
from wiki_kb.agents.toolbox import Toolbox
from wiki_kb.catalog import TOOLS
from wiki_kb.core.store import Store
from wiki_kb.errors import InvalidInputError, WikiError
from wiki_kb.settings import load_settings
from wiki_kb.toolkit.declare import Effect

TITLE = "Kiln · Firing temperature"
LOOK = call("kms_local")


def run(root, role, message="Kilns reach 1,300 degrees.", **flags):
    with closing(Store(load_settings(root=root, **flags))) as store:
        return asyncio.run(Conversation(store, role).send(message, require_providers(store.settings), lambda _: None))


@pytest.fixture
def filed(wiki):
    for tool, arguments in facet(TITLE):
        wiki.wiki.call(tool, **arguments)
    return wiki


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_compose_breaks_a_rule_and_mends_it_as_the_diagnostic_says(models, wiki, root, protocol):
    def follow_the_diagnostics(request):
        actions = [each["suggested_actions"][0] for each in json.loads(request.results[-1])["diagnostics"]["new"]]
        return [(action["tool"], action["arguments"]) for action in actions]

    model = models.add([facet(TITLE, "**Range**\n1,300 度", mount=False), follow_the_diagnostics, "Filed."], protocol)
    answer = run(root, COMPOSE)
    assert (answer.text, answer.warnings) == ("Filed.", [])
    assert "knowledge.bold_as_heading" in model.requests[1].results[-1]
    assert wiki.kms_get_knowledge(title=TITLE)["content"].strip() == "Range:\n1,300 度"
    assert wiki.wiki_diagnostics() == []
    assert {entry["author"] for entry in wiki.wiki_log()} == {"compose"}
    assert KEY in str(model.requests[0].headers)
    assert model.requests[0].system == COMPOSE.prompt.strip()


def test_compose_is_sent_back_for_what_it_left_broken(models, wiki, root):
    model = models.add([facet(TITLE, mount=False), "Done.", call("kms_link_orphans"), "Mended."])
    assert run(root, COMPOSE).text == "Mended."
    assert "knowledge.orphan" in model.requests[2].said[-1]
    assert wiki.wiki_diagnostics() == []


def test_what_compose_will_not_mend_is_reported(models, root):
    model = models.add([facet(TITLE, mount=False), "Done."])
    assert run(root, COMPOSE).warnings == [f"Not mended: {TITLE!r} is not in the tree."]
    assert len(model.requests) == 4


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_retrieval_reads_in_parallel_cannot_write_and_cites(models, filed, root, protocol, monkeypatch):
    both_under_way, real_call = threading.Barrier(2), Toolbox.call

    def meet(toolbox, tool, arguments):
        both_under_way.wait(20)
        return real_call(toolbox, tool, arguments)

    monkeypatch.setattr(Toolbox, "call", meet)
    reads = LOOK + call("kms_get_knowledge", title=TITLE)
    model = models.add([call("kms_delete_knowledge", title=TITLE), reads, f"1,300 degrees [[{TITLE}]]."], protocol)
    with unchanged(root):
        answer = run(root, RETRIEVAL)
    assert (answer.sources, answer.warnings) == ({"facets/kiln-firing-temperature.md": TITLE}, [])
    assert {TOOLS[name].effect for name in model.requests[0].tools} == {Effect.READ}


@pytest.mark.parametrize(("answer", "fault"), [("Hot.", "cites no source"), ("Hot [[Oven]].", "not read: Oven")])
def test_an_answer_without_true_citations_is_sent_back_and_then_flagged(models, filed, root, answer, fault):
    model = models.add([call("kms_get_entity_knowledge", entity_name="Kiln"), answer])
    outcome = run(root, RETRIEVAL)
    assert fault in model.requests[2].said[-1]
    assert fault in outcome.warnings[0]
    assert outcome.sources == {}


def test_a_model_that_loops_or_hangs_is_stopped(models, root):
    model = models.add({"loop": [LOOK], "hang": [held()], "babble": [call("no_such_tool")]})
    with pytest.raises(WikiError, match="limit of 3 steps"):
        run(root, COMPOSE, "loop", agent_steps=3)
    assert len(model.requests) == 3
    with pytest.raises(WikiError, match="WIKI_AGENT_SECONDS"):
        run(root, COMPOSE, "hang", agent_seconds=0.2)
    with pytest.raises(WikiError, match="could not be used"):
        run(root, COMPOSE, "babble")


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("fault", [Raw(429), Raw(503), Raw(200, "<html>"), Raw(200, '{"a": 1}')], ids=str)
def test_the_pool_moves_on_and_does_not_go_back(models, root, protocol, fault):
    dead = models.add([LOOK, fault], protocol)
    alive = models.add([LOOK, LOOK, LOOK, "Empty."], next(other for other in PROTOCOLS if other != protocol))
    assert run(root, RETRIEVAL).text == "Empty."
    assert [[request.step for request in model.requests] for model in (dead, alive)] == [[0, 1], [1, 2, 3]]


def test_a_lone_model_is_tried_again_after_a_passing_fault(models, root):
    replies = iter([Raw(429), "Empty."])
    models.add([lambda _: next(replies)])
    assert run(root, RETRIEVAL).text == "Empty."


def test_keys_reach_no_error_log_or_commit(models, root, caplog):
    caplog.set_level(logging.INFO)
    refusal = Raw(401, json.dumps({"error": {"message": f"Bad key {KEY}"}}))
    servers = [models.add([facet(TITLE), refusal], protocol) for protocol in PROTOCOLS]
    with pytest.raises(WikiError, match=r"p0/scripted: HTTP 401.*\[key\].*p1/scripted: HTTP 401") as raised:
        run(root, COMPOSE)
    assert KEY not in str(raised.value) + caplog.text + git(root, "log", "-p")
    assert [len(server.requests) for server in servers] == [2, 1]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_provider_without_a_key_is_not_sent_one_from_the_environment(models, root, monkeypatch, protocol):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, KEY)
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, f"X-Gateway-Key: {KEY}\nauthorization: {KEY}\nx-api-key: {KEY}")
    model = models.add(["Empty."], protocol, key="")
    run(root, RETRIEVAL)
    assert KEY not in str(model.requests[0].headers)
    assert os.environ["PYDANTIC_AI_NO_BANNER"] == os.environ["PYDANTIC_AI_NO_VERSION_CHECK"] == "1"


def test_dendrites_file_is_read_kept_whole_and_made_private(models, root):
    provider = {"id": "a", "display_name": "米莫", "provider_type": "mimo", "api_key": KEY, "base_url": "", "note": 1}
    original = {"providers": [provider], "pool": [{"provider_id": "a", "model": "m"}], "theme": "dark"}
    models.file.write_text(json.dumps(original))
    models.file.chmod(0o644)
    settings = load_settings(root=root)
    providers = load_providers(settings)
    modes = [models.file.stat().st_mode & 0o777]
    assert providers.providers[0].address.endswith("/anthropic")
    assert KEY not in repr(providers)
    save_providers(settings, providers)
    assert json.loads(models.file.read_bytes()) == original
    assert sys.platform == "win32" or [*modes, models.file.stat().st_mode & 0o777] == [0o600, 0o600]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('{"providers": [{"api_key": "KEY"', "Invalid JSON"),
        ('{"providers": [{"provider_type": "KEY"}]}', "must be one of"),
        ('{"providers": [{"provider_type": "custom", "api_key": "KEY"}]}', "base_url"),
        ('{"providers": [{"provider_type": "mimo", "api_key": "KEY\\nx"}]}', "line break"),
        ('{"pool": [{"provider_id": "KEY", "model": "m"}]}', "not the id of a provider"),
        ("{}", "no model provider"),
    ],
)
def test_a_wrong_file_is_explained_without_its_values(models, root, text, complaint):
    models.file.write_text(text.replace("KEY", KEY))
    with pytest.raises(InvalidInputError, match=complaint) as raised:
        require_providers(load_settings(root=root))
    assert KEY not in str(raised.value)


def test_the_file_may_not_be_in_the_store(root):
    with pytest.raises(InvalidInputError, match="inside the wiki"):
        load_providers(load_settings(root=root, providers_file=root / "settings.json"))


def test_parallel_passes_on_its_sub_agents_last_words_and_the_log_has_no_text(models, root, caplog):
    caplog.set_level(logging.INFO, "wiki_kb")
    subtasks = [{"staging_title": "Kilns", "content": "On kilns", "target_parent": "/"}]
    models.add(
        {
            "Divide": [call("kms_parallel_dispatch", subtasks=subtasks), "Done."],
            "On kilns": [facet(TITLE), "I filed one."],
        }
    )
    events = []
    with closing(Store(load_settings(root=root))) as store:
        asyncio.run(Conversation(store, PARALLEL).send("Divide this", require_providers(store.settings), events.append))
    assert any(event.text.startswith("Kilns: merged") and event.text.endswith("\nI filed one.") for event in events)
    assert "tool=kms_create_knowledge agent=job-" in caplog.text and TITLE not in caplog.text
