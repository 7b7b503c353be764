"""Checking an agent's work when it says that it has finished."""

from wiki_kb.formats.names import fold
from wiki_kb.formats.page import Page
from wiki_kb.toolkit.diagnostics import Diagnostic
from wiki_kb.toolkit.replies import Envelope, first_few, to_text


class Review:
    """It sees every reply, and so knows what the agent has read."""

    def __init__(self) -> None:
        # Title and path of each document that was read, by each folded name that may cite it.
        self._read: dict[str, tuple[str, str]] = {}

    def see(self, tool: str, reply: Envelope) -> None:
        if tool in ("kms_get_knowledge", "kms_get_entity_knowledge"):
            for item in [reply["result"]] if tool == "kms_get_knowledge" else reply["result"].get("knowledges", []):
                for name in (item["title"], item["id"], item["id"].removesuffix(".md")):
                    self._read[fold(name)] = item["title"], item["id"]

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


def mending_request(unmended: list[Diagnostic]) -> str:
    return f"Your writes left these diagnostics. Mend them, then report again.\n{to_text(first_few(unmended, 10))}"


def citing_request(fault: str) -> str:
    return f"{fault} Read each source with kms_get_knowledge, and give the whole answer again, citing as [[Title]]."
