"""Checking an agent's work when it says that it has finished."""

from collections.abc import Mapping
from typing import Any

from wiki_kb.agents.toolbox import Toolbox
from wiki_kb.core.call import Call
from wiki_kb.diagnostics import report
from wiki_kb.formats.names import fold
from wiki_kb.formats.page import Page
from wiki_kb.tools.replies import first_few, to_text


class Review:
    """It sees every reply, and so knows what the agent has read and what it has broken."""

    def __init__(self) -> None:
        self._raised: set[tuple[str, str]] = set()
        # Title and path of each document that was read, by each folded name that may cite it.
        self._read: dict[str, tuple[str, str]] = {}

    def see(self, tool: str, reply: Mapping[str, Any]) -> None:
        for diagnostic in reply.get("diagnostics", {}).get("new", ()):
            if diagnostic["severity"].lower() in ("error", "warning"):
                self._raised.add((diagnostic["code"], diagnostic["message"]))
        if tool in ("kms_get_knowledge", "kms_get_entity_knowledge"):
            for item in reply["result"].get("knowledges", [reply["result"]]):
                for name in (item["title"], item["id"], item["id"].removesuffix(".md")):
                    self._read[fold(name)] = item["title"], item["id"]

    def forget_writes(self) -> None:
        """A new request does not answer for what an earlier one left."""
        self._raised.clear()

    def unmended(self, toolbox: Toolbox) -> list[dict[str, Any]]:
        """The errors and warnings that the agent's writes raised, and that still stand."""

        def standing(call: Call) -> list[dict[str, Any]]:
            call.store.update_diagnostics(call.db)
            found = report.stored(call.db, {code for code, _ in self._raised})
            return [report.shown(each) for each in found if (each.code, each.message) in self._raised]

        store = toolbox.store
        return store.read(lambda db: standing(Call(store, db, toolbox.caller))) if self._raised else []

    def sources(self, answer: str) -> dict[str, str]:
        """The title of each document that the answer cites and the agent read, by path."""
        return {path: title for title, path in filter(None, (self._read.get(fold(name)) for name in _cited(answer)))}

    def citation_fault(self, answer: str) -> str:
        if unread := [name for name in _cited(answer) if fold(name) not in self._read]:
            return f"The answer cites what was not read: {', '.join(unread[:10])}."
        return "The answer cites no source." if self._read and not _cited(answer) else ""


def _cited(answer: str) -> list[str]:
    """Models often put a citation in backticks, where it still counts."""
    links = Page(answer.replace("`[[", "[[").replace("]]`", "]]")).links
    return list(dict.fromkeys(link.name for link in links if link.wikilink))


def mending_request(unmended: list[dict[str, Any]]) -> str:
    return f"Your writes left these diagnostics. Mend them, then report again.\n{to_text(first_few(unmended, 10))}"


def citing_request(fault: str) -> str:
    return f"{fault} Read each source with kms_get_knowledge, and give the whole answer again, citing as [[Title]]."
