"""A session of Codex. It records speech twice: as events, and as the items that its model was sent."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from wiki_kb.exchange.imports.claude_code import is_brief
from wiki_kb.exchange.imports.records import Record, block_texts, keyword_at, record_at, text_at, time_at
from wiki_kb.formats.imported import Conversation, Message

_TYPES = ("session_meta", "response_item", "event_msg", "turn_context")
_EVENTS = {"user_message": "user", "UserMessage": "user", "agent_message": "assistant", "AgentMessage": "assistant"}
_EDITOR_CONTEXT = re.compile(r"\A\s*# (?:Context from my IDE|Files mentioned).*?## My request for Codex:\s*", re.DOTALL)
# Such as <environment_context>. A tag of HTML, which a user may well paste, has no underscore.
_INJECTED = re.compile(r"\s*(?:<(skill|[a-z]+_[a-z_]+)>.*</\1>\s*\Z|# AGENTS\.md instructions)", re.DOTALL)
_MEMORY_CITATION = re.compile(r"<oai-mem-citation>.*", re.DOTALL)


@dataclass
class _Turn:
    prompt: Message | None = None
    # The kind of event that recorded the prompt.
    event_kind: str = ""
    replies: list[Message] = field(default_factory=list)
    replies_in_events: list[Message] = field(default_factory=list)


def recognises(line: Record) -> bool:
    return (text_at(line, "type") in _TYPES and "payload" in line) or "record_type" in line


def read(lines: Iterable[Record]) -> Conversation:
    meta: Record = {}
    title, has_prompts = "", False
    # Events have only what the user typed, so the items' prompts count only in a session with no such event.
    turns, items = [_Turn()], list[Message]()
    for line in lines:
        # The earliest versions wrote items bare, after a line with the session's id.
        payload, time = record_at(line, "payload") or line, time_at(line, "timestamp")
        kind = text_at(payload, "type")
        if line.get("type") == "session_meta" or ("type" not in line and "id" in line):
            meta = meta or payload
        elif line.get("type") == "event_msg":
            title = text_at(payload, "thread_name") or title
            if kind == "thread_rolled_back" and isinstance(count := payload.get("num_turns"), int):
                del turns[max(len(turns) - count, 1) :]
            event = record_at(payload, "item") if kind == "item_completed" else payload
            if speaker := _EVENTS.get(kind := text_at(event, "type")):
                text = _speech(speaker, event.get("message") or event.get("content"))
                _add_event(turns, kind, Message(speaker, text, time))
                has_prompts = has_prompts or speaker == "user"
        elif kind == "message":
            role = keyword_at(payload, "role")
            _add_item(turns[-1], items, Message(role, _speech(role, payload.get("content")), time))
    messages = [each for turn in turns for each in (turn.prompt, *(turn.replies or turn.replies_in_events)) if each]
    if not has_prompts and turns[0].replies:
        messages = items
    if "subagent" in record_at(meta, "source"):
        messages = []
    started = time_at(meta, "timestamp")
    return Conversation(text_at(meta, "id", "session_id"), title, [each for each in messages if each.text], started)


def _add_item(turn: _Turn, items: list[Message], message: Message) -> None:
    if not message.text or message.speaker not in ("user", "assistant"):
        return
    if message.speaker == "assistant":
        turn.replies.append(message)
    elif items and items[-1].speaker == "user":
        items.pop()  # Context is put just before the prompt.
    items.append(message)


def _add_event(turns: list[_Turn], kind: str, message: Message) -> None:
    last = turns[-1]
    if message.speaker == "assistant":
        if message.text not in (each.text for each in last.replies_in_events[-1:]):
            last.replies_in_events.append(message)
        return
    is_repeat = last.prompt and last.prompt.text == message.text and last.event_kind != kind
    if not is_repeat or last.replies or last.replies_in_events:
        turns.append(_Turn(message, kind))


def _speech(speaker: str, content: object) -> str:
    texts = block_texts(content, "text", "Text", "input_text", "output_text")
    if speaker == "user":
        texts = [_EDITOR_CONTEXT.sub("", text) for text in texts if not _INJECTED.match(text) and not is_brief(text)]
    return "\n\n".join(_MEMORY_CITATION.sub("", text).strip() for text in texts).strip()
