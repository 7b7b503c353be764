"""A session of Claude Code: a line for each step, linked to the one before."""

import re
from collections.abc import Iterable

from wiki_kb.exchange.imports.records import Record, block_texts, branch, keyword_at, record_at, text_at, time_at
from wiki_kb.formats.imported import Conversation, Message
from wiki_kb.operations.brief import TITLE

_SPEAKERS = ("user", "assistant")
_OTHER_TYPES = ("summary", "file-history-snapshot", "queue-operation", "custom-title", "ai-title")
_TITLES = ("customTitle", "aiTitle", "summary")
_ELSEWHERE = ("isSidechain", "teamName")
_NOT_SAID = ("isMeta", "isCompactSummary", "isApiErrorMessage", "isVisibleInTranscriptOnly")
_TAGS = (
    "system-reminder|command-name|command-message|local-command-[a-z]+|task-notification|ide_[a-z_]+"
    "|bash-(?:input|stdout|stderr)|[a-z-]+-hook"
)
# One that never closes counts only at the start, since a user may well ask about such a tag.
_INJECTED = re.compile(rf"<({_TAGS})>(?:(?!<\1>).)*?</\1>|\A\s*<(?:{_TAGS})>.*|</?command-args>", re.DOTALL)
_INTERRUPTED = re.compile(r"\[Request interrupted by user[a-z ]*\]")
_BRIEF = re.compile(rf"\s*(?:SessionStart[^\n]{{0,100}}?:\s*)?{re.escape(TITLE)}\b")


def recognises(line: Record) -> bool:
    kind = text_at(line, "type")
    return (kind in _SPEAKERS and "message" in line) or kind in _OTHER_TYPES or "parentUuid" in line


def is_brief(text: str) -> bool:
    """What the start hook printed came from the wiki, and must not return to it as something that was said."""
    return _BRIEF.match(text) is not None


def read(lines: Iterable[Record]) -> Conversation:
    parents: dict[str, str] = {}
    messages: dict[str, Message] = {}
    titles: dict[str, str] = {}
    session, previous, leaf, is_linked = "", "", "", False
    for number, line in enumerate(lines):
        titles |= {key: title for key in _TITLES if (title := text_at(line, key))}
        speaker = keyword_at(line, "type")
        is_speech = speaker in _SPEAKERS or keyword_at(record_at(line, "message"), "role") in _SPEAKERS
        key = text_at(line, "uuid") or (str(number) if is_speech else "")
        if not key or key in parents or any(map(line.get, _ELSEWHERE)):
            continue
        # A resumed session starts with lines that have the id of the one before.
        session = text_at(line, "sessionId") or session
        parent = text_at(line, "parentUuid", "logicalParentUuid")
        is_linked = is_linked or parent in parents
        # Where a link leads nowhere, as past a torn line, the file's order is the best that is known.
        starts_afresh = not parent and "parentUuid" in line and line.get("subtype") != "compact_boundary"
        parents[key] = parent if parent in parents or starts_afresh else previous
        previous = key
        if is_speech:
            leaf = leaf if line.get("isMeta") else key
            if text := _speech(line, speaker):
                messages[key] = Message(speaker, text, time_at(line, "timestamp"), key)
    trunk = branch(parents, leaf) if is_linked else parents
    title = next((titles[key] for key in _TITLES if key in titles), "")
    return Conversation(session, title, [messages[key] for key in trunk if key in messages])


def _speech(line: Record, speaker: str) -> str:
    message = record_at(line, "message")
    if any(map(line.get, _NOT_SAID)) or message.get("model") == "<synthetic>":
        return ""
    texts = block_texts(message.get("content"), "text")
    if speaker == "user":
        typed = (_INJECTED.sub("", text).strip() for text in texts)
        texts = [text for text in typed if text and not is_brief(text) and not _INTERRUPTED.fullmatch(text)]
    return "\n\n".join(texts)
