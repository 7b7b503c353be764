"""What programs can rely on, as flat facts: `{"where": "what"}`."""

import inspect
import re

import anyio
import typer.main
from mcp import Client
from support import FACTS, SUMMARY, Server, put

import wiki_kb
from wiki_kb.catalog import TOOLS
from wiki_kb.cli import knowledge, main
from wiki_kb.settings import Settings

PROFILES = ("", "core", "wiki", "knowledge", "compose", "parallel", "retrieval", "readonly")
SCREENS = "change page source history search pages tree categories category entities entity drafts diagnostics health"
# Their keys are the user's data.
MAPS = ("frontmatter", "pages_by_type", "pages_by_status", "arguments")


def missing(released, current):
    """The facts that no longer hold, and the arguments that a released call would now lack."""
    changed = [f"{key}: {value}" for key, value in released.items() if current.get(key) != value]
    added = (key for key, value in current.items() if key not in released and value.endswith("required"))
    return changed + [f"{key} is new and required" for key in added if key.rpartition(" ")[0] in released]


def python_facts():
    for name in wiki_kb.__all__:
        own = getattr(wiki_kb, name)
        yield f"python {name}", f"{own.code}, a {own.__base__.__name__}" if issubclass(own, Exception) else "class"
    for method in ("__init__", "call", "close", "__enter__", "__exit__"):
        yield f"python Wiki.{method}", "method"
        for each in inspect.signature(getattr(wiki_kb.Wiki, method)).parameters.values():
            needed = each.default is each.empty and not each.kind.name.startswith("VAR")
            yield f"python Wiki.{method} {each.name}", f"{each.kind.name} {_default(each.default, needed)}"
    for field in Settings.model_fields.values():
        yield f"setting {field.alias}", str(field.default)


def _default(value, required):
    return "required" if required else "" if value is inspect.Parameter.empty else repr(value)


def command_facts(name, command):
    yield f"command {name}", "command"
    positions = [each for each in command.params if each.param_type_name == "argument"]
    for each in command.params:
        for spelling in [f"#{positions.index(each)}"] if each in positions else each.opts:
            yield f"command {name} {spelling}", _default(each.default, each.required)
    for inner, subcommand in getattr(command, "commands", {}).items():
        yield from command_facts(f"{name}/{inner}", subcommand)


def schema_facts(where, schema, defaults):
    for name, own in schema.get("properties", {}).items():
        item = own.get("items", own)
        kind = own["type"] if item is own else f"array of {item['type']}"
        default = _default(defaults.get(name, inspect.Parameter.empty), name in schema.get("required", ()))
        yield f"{where} {name}", f"{kind} {default}".strip()
        yield from ((f"{where} {name} ={choice}", "allowed") for choice in own.get("enum", ()))
        yield from schema_facts(f"{where} {name}", item, {})


async def protocol_facts(server):
    facts = {}
    for profile in PROFILES:
        async with Client(f"{server.url}/{profile}") as client:
            tools = (await client.list_tools()).tools
            facts |= {f"profile /{profile} {tool.name}": "listed" for tool in tools}
            if profile:
                continue
            for tool in tools:
                hints, parameters = tool.annotations, inspect.signature(TOOLS[tool.name].function).parameters
                facts[f"tool {tool.name}"] = "read" if hints.read_only_hint else f"destructive={hints.destructive_hint}"
                defaults = {name: each.default for name, each in parameters.items()}
                facts |= schema_facts(f"tool {tool.name}", tool.input_schema, defaults)
            for prompt in (await client.list_prompts()).prompts:
                facts |= {f"prompt {prompt.name} {each.name}": "optional" for each in prompt.arguments}
            for template in (await client.list_resource_templates()).resource_templates:
                facts[f"resource {template.uri_template}"] = template.mime_type
            for rule in (await client.list_resources()).resources:
                text = (await client.read_resource(rule.uri)).contents[0].text
                facts[f"rule {rule.name} at {rule.uri}"] = re.search(r"Severity: (\w+)", text)[1]
    return facts


def route_facts(server):
    for route in ("/health", "/ui", "/ui/connect", *(f"/ui/{screen}" for screen in SCREENS.split())):
        is_there = "There is nothing at this address" not in (reply := server.http.get(server.base + route)).text
        yield f"route {route}", f"{is_there} {reply.headers['content-type'].partition(';')[0]}"


def value_facts(where, value):
    """A key may have several types, such as text or null, so each is a fact of its own."""
    yield f"{where}: {type(value).__name__}", "returned"
    if isinstance(value, list):
        for item in value:
            yield from value_facts(f"{where}[]", item)
    elif isinstance(value, dict) and not where.endswith(MAPS):
        for key, item in value.items():
            yield from value_facts(f"{where}.{key}", item)


def tour(call, root):
    """Call every tool, so that each list in its result holds something."""
    kiln = {"name": "Kiln", "type": "entity", "description": "Hot"}
    call("wiki_create", **kiln, content=SUMMARY, tags=["firing"], aliases=["Oven"], source="log")
    call("wiki_review", page_id="Kiln")
    call("wiki_update", page_id="Kiln", section="facts", content=FACTS)
    call("wiki_append_timeline", page_id="Kiln", event="Relined the kiln", source="log")
    call("wiki_get", page_id="Kiln")
    call("wiki_get", page_id="Kiln", section="facts")
    call("wiki_diagnostics")
    call("wiki_review", page_id="Kiln", summary_holds=True)
    call("entity_register", name="Gas", type="entity", aliases=["Propane"])
    for name in ("Studio", "Shed", "Barn"):
        call("wiki_create", name=name, type="concept", description="A place", content="[[Kiln]] [[Gas]] [[Shed]]")
    call("wiki_links", page_id="Studio")
    call("wiki_search", query="kiln", limit=1)
    call("wiki_context", query="relined kiln")
    call("wiki_list", limit=1)
    call("wiki_rename", page_id="Kiln", new_name="Gas Kiln")
    call("wiki_merge", page_id="Shed", into="Barn")
    call("entity_merge", id1="Barn", id2="Gas Kiln")
    call("wiki_delete", page_id="Gas Kiln")
    call("wiki_log", limit=1)
    call("wiki_diff")
    call("wiki_undo", dry_run=True)
    call("wiki_undo")
    put(root, "Broken.md", "---\nsummary: a: b\n---\nText\n")
    call("wiki_mend", page_id="Broken.md")
    for name in ("Propane", "zzzz"):
        call("entity_resolve", name=name)
    for tool in ("entity_list", "wiki_stats", "wiki_health"):
        call(tool)

    for _ in range(2):
        call("knowledge_write", category="fixes", content="## tool\nkiln\n## fix\nDry the pots first")
    put(root, "knowledge/fixes/old.md", "---\nkind: entry\ncreated: 2001-01-01\n---\n## fix\nOld\n")
    call("knowledge_read", category="fixes", limit=1)
    call("knowledge_search", query="pots")
    call("knowledge_stats")
    for tool in ("knowledge_dedup", "knowledge_prune"):
        call(tool)
        call(tool, dry_run=False)

    for name in ("Clay", "Sand"):
        call("kms_create_entity", names=[{"lang": "en", "full": name}], definition="Earth")
    call("kms_update_entity", name_ref="Clay", definition="Fine earth")
    call("kms_add_nomenclature", entity_id="Clay", lang="zh", full="粘土")
    call("kms_update_nomenclature", entity_id="Clay", nomenclature_id="粘土", lang="zh", full="黏土")
    call("kms_delete_nomenclature", entity_id="Clay", nomenclature_id="黏土")
    call("kms_get_entity", name="Clay")
    call("kms_search_entity", keyword="cla")
    call("kms_list_entities")
    call("kms_delete_entity", id="Sand")
    facet = {"knowledge_type": "aspect", "entities": ["Clay"], "source_document_id": "book", "source_chunk_idx": 1}
    call("kms_create_knowledge", title="Clay · Grain", **facet)
    call("kms_update_knowledge", title_ref="Clay · Grain", content="Fine")
    call("kms_rename_knowledge", current_title="Clay · Grain", new_title="Clay · Size")
    call("kms_get_knowledge", title="Clay · Size")
    call("kms_get_entity_knowledge", entity_name="Clay")
    for title in ("A", "B", "C"):
        call("kms_create_index", parent_ref="/", title=title)
    call("kms_link_orphans", parent_ref="/A")
    call("kms_move_index", index_path="/C", new_parent_path="/B")
    call("kms_move_children", source_path="/", remount_path="/", new_group_title="D", child_titles=["A"])
    call("kms_merge_subtree", sub_root_title="/D", target_parent_title="/B")
    call("kms_delete_index", title="/B/C")
    call("kms_navigate", target="/B")
    call("kms_local", path="/B")
    call("kms_subtree_knowledge", path="/")
    call("kms_search_subtree", path="/", keyword="size")
    call("wiki_update", page_id="Studio", section="summary", content="[[Clay · Size]]")
    call("kms_delete_knowledge", title="Clay · Size")
    job = call("kms_parallel_dispatch", subtasks=[{"staging_title": "Part", "content": "Text"}])
    call("kms_dispatch_status", job_id=job["job_id"])


def surface(root):
    """A model must be configured, for the dispatch tools."""
    facts = dict(python_facts())
    for name, app in (("wiki-kb", main.app), ("knowledge", knowledge.app)):
        facts |= command_facts(name, typer.main.get_command(app))
    with Server(root) as server:
        facts |= anyio.run(protocol_facts, server) | dict(route_facts(server))
    with wiki_kb.Wiki(root) as wiki:

        def call(tool, **arguments):
            reply = wiki.call(tool, **arguments)
            facts.update(value_facts(f"reply {tool}", {key: reply[key] for key in reply if key != "diagnostics"}))
            if "diagnostics" in reply:
                facts.update(value_facts("diagnostics", reply["diagnostics"]))
                facts[f"reply {tool}.diagnostics"] = "returned"
            return reply["result"]

        tour(call, root)
    return dict(sorted(facts.items()))
