"""Write docs/tools.md and docs/rules.md from the declarations. A test fails while either is out of date."""

import inspect
from pathlib import Path
from typing import Any

from wiki_kb.catalog import TOOLS
from wiki_kb.diagnostics.rule import RULES
from wiki_kb.toolkit.declare import Tool
from wiki_kb.toolkit.profiles import PROFILES

DOCS = Path(__file__).resolve().parent.parent / "docs"
NOTICE = "<!-- Written by scripts/reference.py from the declarations. Edit those, then run it. -->"
REPLIES = """\
A reply is `{"result": ...}`, with these beside it where they apply:

| Key | Meaning |
|---|---|
| `commit` | The commit that holds the write. A write that changes nothing has none |
| `diagnostics` | After every write: see [the rules](rules.md) |
| `warnings` | What was changed, left out or cut to make the call work |
| `next_cursor`, `total` | Pass `next_cursor` as `cursor` to get the rest |
| `backend` | Which search answered |

A failure has `isError`, a message that says what to do next, and a code in `_meta["wiki-kb/error"]`. From Python it is
a `wiki_kb.WikiError` with that `code`. Arrays, numbers and booleans may be sent as strings, and `""` or null leaves an
option out. An unknown argument is an error."""
DIAGNOSTICS = """\
Every write returns `diagnostics`: what is `new`, what is `resolved`, and the `totals` by severity. Each list holds the
ten most severe, and `omitted` counts the rest. `wiki_diagnostics` and `wiki-kb check` list them all.

Each of a diagnostic's `suggested_actions` is a tool call. Send it as it stands, after adding the arguments that `needs`
names, if any. `wiki-kb check --fix` sends those that are complete, remove nothing and guess at nothing.

`WIKI_DISABLED_RULES` turns off rules or whole families, as in `page.unsourced_event,index`. Each rule's address is also
an MCP resource."""


def _type(schema: dict[str, Any]) -> str:
    if "enum" in schema:
        return " or ".join(f"`{value}`" for value in schema["enum"])
    if "items" in schema:
        return f"list of {_type(schema['items'])}"
    return "{" + ", ".join(schema["properties"]) + "}" if "properties" in schema else str(schema["type"])


def _tool(tool: Tool) -> str:
    schema, parameters = tool.arguments.schema, inspect.signature(tool.function).parameters
    profiles = ", ".join(name for name, holds in PROFILES.items() if holds(tool))
    lines = [f"## {tool.name}", "", tool.description, "", f"Effect: {tool.effect.value}. Profiles: {profiles}."]
    lines += ["", "| Argument | Type | Default | |", "|---|---|---|---|"] if schema["properties"] else []
    for name, argument in schema["properties"].items():
        default = parameters[name].default
        shown = "required" if name in schema.get("required", ()) else "" if default in ("", None) else f"`{default}`"
        about = argument.get("description", "").replace("|", "\\|")
        lines.append(f"| `{name}` | {_type(argument)} | {shown.lower()} | {about} |")
    return "\n".join(lines)


def pages() -> dict[Path, str]:
    rules = (f"## {r.code}\n\n{r.severity.label}, at `{r.href}`.\n\n{r.rationale}" for r in RULES.values())
    return {
        DOCS / "tools.md": "\n\n".join([NOTICE, "# Tools", REPLIES, *map(_tool, TOOLS.values())]) + "\n",
        DOCS / "rules.md": "\n\n".join([NOTICE, "# Diagnostic rules", DIAGNOSTICS, *rules]) + "\n",
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
