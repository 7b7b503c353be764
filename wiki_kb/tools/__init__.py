"""The tools. Importing a module declares those in it, in the order that clients list them."""

from importlib import import_module

from wiki_kb.tools.declare import TOOLS, Effect, Tool, call_tool

__all__ = ["TOOLS", "Effect", "Tool", "call_tool"]

for _module in (
    *("searching", "reading", "writing", "review", "moving", "merging", "links", "history", "entities"),
    *("status", "knowledge", "knowledge_upkeep", "diagnosing", "kms_entities", "kms_knowledge", "kms_index"),
    *("kms_mounting", "kms_browse", "kms_dispatch"),
):
    import_module(f"{__name__}.{_module}")
