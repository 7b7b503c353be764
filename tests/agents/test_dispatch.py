"""Dispatch: sub-agents, their confinement, and the records of jobs."""

import re
import sys
from contextlib import closing

import anyio
import pytest
from fake_model import PROTOCOLS, Raw, call, facet, held, models_fixture  # noqa: F401
from mcp import Client, MCPError
from support import Server, eventually, files, unchanged

from wiki_kb import Wiki
from wiki_kb.agents.dispatch import Job
from wiki_kb.agents.roles import ROLES
from wiki_kb.agents.staging import Part
from wiki_kb.catalog import TOOLS
from wiki_kb.core.store import Store
from wiki_kb.errors import ConflictError, InvalidInputError, NotFoundError
from wiki_kb.settings import load_settings


def subtask(title, target="/Crafts"):
    return {"staging_title": title, "content": f"All about {title}.", "target_parent": target}


def outline(root):
    return re.sub(r"\[\[.*?\|(.*?)\]\]", r"\1", (root / "tree.md").read_text(encoding="utf-8")).splitlines()


def statuses(job):
    return [each["status"] for each in job["merge_report"]]


@pytest.fixture
def crafts(wiki, monkeypatch):
    monkeypatch.setattr("wiki_kb.agents.dispatch_tools.WAIT_SECONDS", 60)
    wiki.kms_create_index(parent_ref="/", title="Crafts")
    for tool, arguments in facet("Loom · Width", mount=False):
        wiki.wiki.call(tool, **arguments)
    wiki.kms_link_orphans(parent_ref="/Crafts")
    return wiki


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_one_fails_the_others_merge_and_one_undo_takes_all_back(models, crafts, root, protocol):
    before = files(root)
    models.add(
        {
            "Kilns": [facet("Kiln · Fuel") + facet("Kiln · Heat", mount=False), "Done."],
            "釉": [facet("釉 · 成分"), Raw(500)],
            "Crafts": [facet("Clay · Grain"), "Done."],
            "Idle": ["I would rather not."],
        },
        protocol,
    )
    job = crafts.kms_parallel_dispatch(
        subtasks=[subtask("Kilns"), subtask("釉"), subtask("Crafts", ""), subtask("Idle")]
    )
    assert (job["status"], job["sub_agent_count"], job["failed_sub_agents"]) == ("done", 4, 2)
    assert statuses(job) == ["merged", "failed", "staged", "failed"]
    assert [(each["entities"], each["knowledge"]) for each in job["merge_report"]] == [(1, 2), (1, 1), (1, 1), (0, 0)]
    assert "HTTP 500" in job["errors"][0]
    assert "I would rather not." in job["errors"][1]
    assert outline(root) == [
        *("- Crafts", "  - Loom · Width", "  - Kiln · Fuel", "  - Kiln · Heat"),
        *("- 釉", "  - 釉 · 成分", "- Crafts (2)", "  - Clay · Grain"),
    ]
    assert crafts.kms_dispatch_status(job_id=job["job_id"]) == job
    crafts.wiki_undo(**job["undo"])
    assert files(root) == before


def test_a_sub_agent_cannot_leave_its_subtree(models, crafts, root):
    crafts.kms_create_entity(names=["Spare"], definition="Unused.")
    escapes = [
        *call("kms_create_index", parent_ref="/Crafts", title="Mine"),
        *call("kms_create_index", parent_ref="..", title="Mine"),
        *call("kms_link_orphans", parent_ref="/Crafts", knowledge_titles=["Kiln · Fuel"]),
        *call("kms_link_orphans", knowledge_titles=["Loom · Width"]),
        *call("kms_move_index", index_path="/Crafts", new_parent_path="/Kilns"),
        *call("kms_move_index", index_path="/Kilns", new_parent_path="/Crafts"),
        *call("kms_move_index", index_path="/Kilns/Kiln · Fuel", new_parent_path="/"),
        *call("kms_merge_subtree", sub_root_title="/Kilns", target_parent_title="/Crafts"),
        *call("kms_delete_index", title="/Crafts/Loom · Width"),
        *call("kms_update_knowledge", title_ref="Loom · Width", content="Mine."),
        *call("kms_rename_knowledge", current_title="Loom · Width", new_title="Loom · Mine"),
        *call("kms_delete_knowledge", title="Loom · Width"),
        *call("kms_update_entity", name_ref="Loom", definition="Mine."),
        *call("kms_update_entity", name_ref="Loom", names=["Mine"]),
        *call("kms_delete_entity", id="Spare"),
    ]
    allowed = [
        *call("kms_add_nomenclature", entity_id="Loom", lang="zh", full="织机"),
        *call("kms_update_entity", name_ref="Kiln", definition="An oven for clay."),
        *call("kms_rename_knowledge", current_title="Kiln · Fuel", new_title="Kiln · Gas"),
        *call("kms_update_knowledge", title_ref="Kiln · Gas", content="Propane."),
        *call("kms_move_children", source_path=".", remount_path=".", new_group_title="G", child_titles=["Kiln · Gas"]),
    ]
    seen = []

    def looking(turn):
        return lambda _: seen.append(files(root)) or turn

    model = models.add([facet("Kiln · Fuel"), looking(escapes), looking(allowed), "Done."])
    job = crafts.kms_parallel_dispatch(subtasks=[subtask("Kilns")])
    results = model.requests[-1].results[3:]
    assert ["this call would" in result for result in results] == [True] * len(escapes) + [False] * len(allowed)
    assert all('"commit"' in result for result in results[len(escapes) :])
    assert seen[0] == seen[1]
    assert outline(root) == ["- Crafts", "  - Loom · Width", "  - G", "    - Kiln · Gas"]
    assert job["merge_report"][0]["knowledge"] == 1


def test_a_few_run_at_once_each_merges_as_it_ends_and_a_job_can_be_cancelled(models, crafts, root):
    model = models.add(
        {"Quick": [facet("Kiln · Fuel"), "Done."], "Slow": [facet("Clay · Grain"), held()], "": [held()]}
    )
    with closing(Store(load_settings(root=root, agent_concurrency=2))) as store:
        job = Job(store, [Part(title, title, "/Crafts") for title in ("Slow", "Quick", "Third", "Fourth")])
        job.start()
        eventually(lambda: model.about("Third") and len(model.about("Slow")) == 2)
        assert statuses(crafts.kms_dispatch_status(job_id=job.record.id)) == ["running", "merged", "running", "waiting"]
        job.cancel()
        assert job.wait(20)
    status = crafts.kms_dispatch_status(job_id=job.record.id)
    assert (status["status"], statuses(status)) == ("cancelled", ["cancelled", "merged", "cancelled", "cancelled"])
    assert outline(root) == ["- Crafts", "  - Loom · Width", "  - Kiln · Fuel", "- Slow", "  - Clay · Grain"]
    assert not model.about("Fourth")


def test_work_whose_home_has_gone_stays_in_staging(models, crafts, root):
    crafts.kms_create_index(parent_ref="/", title="Gone")
    models.add([facet("Kiln · Fuel"), lambda _: crafts.kms_delete_index(title="/Gone") and "Done."])
    (report,) = crafts.kms_parallel_dispatch(subtasks=[subtask("Kilns", "Gone")])["merge_report"]
    assert (report["status"], report["merged_into"]) == ("staged", None)
    assert "no node /Gone" in report["merge_error"]
    assert outline(root)[-2:] == ["- Kilns", "  - Kiln · Fuel"]


def test_a_merge_waits_for_a_staging_group_that_is_in_its_way(models, crafts, root):
    grouped = [*facet("Kiln · Fuel", mount=False), *call("kms_create_index", title="Clay")]
    grouped += call("kms_link_orphans", parent_ref="Clay", knowledge_titles=["Kiln · Fuel"])
    model = models.add({"Kilns": [grouped, "Done."], "Clay": [facet("Clay · Grain"), held()]})
    job = Job(crafts.wiki._store, [Part("Kilns", "Kilns", "/"), Part("Clay", "Clay", "/Crafts")])
    job.start()
    eventually(lambda: job.record.subtasks[0].is_over)
    model.released.set()
    assert job.wait(20) and [(each.status, each.problem) for each in job.record.subtasks] == [("merged", "")] * 2
    assert outline(root) == ["- Crafts", "  - Loom · Width", "  - Clay · Grain", "- Clay", "  - Kiln · Fuel"]


def test_closing_the_wiki_ends_its_jobs(models, crafts, root, monkeypatch):
    monkeypatch.setattr("wiki_kb.agents.dispatch_tools.WAIT_SECONDS", 0)
    model = models.add([held()])
    with Wiki(root) as wiki:
        job = wiki.call("kms_parallel_dispatch", subtasks=[subtask("Kilns")])["result"]
        eventually(lambda: model.requests)
    assert crafts.kms_dispatch_status(job_id=job["job_id"])["status"] == "cancelled"
    assert outline(root) == ["- Crafts", "  - Loom · Width"]


def test_a_dispatch_that_cannot_run_changes_nothing(models, crafts, root, monkeypatch):
    with unchanged(root):
        with pytest.raises(InvalidInputError, match=r"no model provider.*settings\.json.*kms_merge_subtree"):
            crafts.kms_parallel_dispatch(subtasks=[subtask("Kilns")])
        model = models.add(["Done."])
        with pytest.raises(NotFoundError, match="/Crafts"):
            crafts.kms_parallel_dispatch(subtasks=[subtask("Kilns"), subtask("Clay", "/Craft")])
        with pytest.raises(InvalidInputError, match="subtasks"):
            crafts.kms_parallel_dispatch(subtasks=[])
        with pytest.raises(NotFoundError, match="no record"):
            crafts.kms_dispatch_status(job_id="../../registry")
        monkeypatch.setattr("wiki_kb.core.jobs.MOST_JOBS", 0)
        with pytest.raises(ConflictError, match="running already"):
            crafts.kms_parallel_dispatch(subtasks=[subtask("Kilns")])
    assert not model.requests


def serving_after(statements):
    return [sys.executable, "-c", f"import sys; {statements}; from wiki_kb.cli.main import main; main()"]


def test_a_long_job_returns_its_id_lets_others_write_and_is_interrupted_by_a_restart(models, crafts, root):
    model = models.add([facet("Kiln · Fuel"), held()])
    with Server(root, command=serving_after("import wiki_kb.agents.dispatch_tools as d; d.WAIT_SECONDS = 0")) as server:
        job = server.call("kms_parallel_dispatch", subtasks=[subtask("Kilns")])["result"]
        eventually(lambda: len(model.requests) == 2, 60)
        assert server.call("kms_create_index", parent_ref="/", title="Meanwhile")["commit"]
        assert job["status"] == crafts.kms_dispatch_status(job_id=job["job_id"])["status"] == "running"
    status = crafts.kms_dispatch_status(job_id=job["job_id"])
    assert (status["status"], statuses(status)) == ("interrupted", ["interrupted"])
    assert status["merge_report"][0]["knowledge"] == 1


def test_without_the_extras_the_server_lists_every_tool_and_serves_the_prompts(models, root):
    async def converse(url):
        async with Client(url) as client:
            assert {tool.name for tool in (await client.list_tools()).tools} == set(TOOLS)
            assert [prompt.name for prompt in (await client.list_prompts()).prompts] == [*ROLES, "compile"]
            messages = (await client.get_prompt("retrieval", {"question": "多热？"})).messages
            assert [message.content.text for message in messages] == [ROLES["retrieval"].prompt, "多热？"]
            with pytest.raises(MCPError, match="It takes: text"):
                await client.get_prompt("compose", {"txt": "x"})
        async with Client(f"{url}/retrieval") as client:
            assert [prompt.name for prompt in (await client.list_prompts()).prompts] == ["retrieval"]
            with pytest.raises(MCPError, match="The prompts are: retrieval"):
                await client.get_prompt("compose")

    models.add(["Done."])
    absent = "sys.modules.update(dict.fromkeys(['pydantic_ai', 'openai', 'anthropic', 'textual']))"
    with Server(root, command=serving_after(absent)) as server:
        anyio.run(converse, server.url)
        refusal = server.raw("kms_parallel_dispatch", subtasks=[subtask("Kilns", "")])
        assert "WIKI_EXTRAS=agents" in refusal["content"][0]["text"]


@pytest.mark.parametrize("role", ROLES.values(), ids=list(ROLES))
def test_a_prompt_names_only_tools_that_its_role_has(role):
    named = set(re.findall(r"\b(?:kms|wiki)_\w+", role.prompt))
    assert named
    assert named <= role.tools_among(TOOLS).keys()
