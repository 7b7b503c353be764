"""ChatGPT's export: each conversation is a tree of messages."""

import re

from wiki_kb.errors import DamagedFileError
from wiki_kb.exchange.imports.records import Record, branch, keyword_at, newest_leaf, record_at, text_at, time_at
from wiki_kb.formats.imported import Conversation, Message

_SPEECH = ("text", "multimodal_text", "")
# A name that the page showed as a chip. The other spans are citations, and lists of images or links.
_ENTITY = re.compile(r'\ue200entity\ue202\["[^"\ue201]{0,100}",\s*"([^"\ue201]{1,300})"[^\ue200\ue201]*\ue201')
_CITATION = re.compile(r" ?(?:\ue200[^\ue200\ue201]*\ue201|【\d+(?::\d+)?†[^【】\n]*】)|[\ue203\ue204\ue206]")


def recognises(record: Record) -> bool:
    return "mapping" in record


def read(record: Record) -> list[Conversation]:
    if not isinstance(mapping := record.get("mapping"), dict):
        raise DamagedFileError("it has no `mapping` of messages")
    nodes = {key: node for key, node in mapping.items() if isinstance(node, dict)}
    parents = {key: text_at(node, "parent") for key, node in nodes.items()}
    times = {key: time_at(record_at(node, "message"), "create_time") for key, node in nodes.items()}
    leaf = text_at(record, "current_node")
    trunk = branch(parents, leaf if leaf in nodes else newest_leaf(parents, times))
    messages = []
    for key in trunk if any(parents.values()) else nodes:
        message = record_at(nodes[key], "message")
        if text := _speech(message):
            messages.append(Message(_role(message), text, times[key], key))
    own_id = text_at(record, "conversation_id", "id")
    started = time_at(record, "create_time")
    if not started and not any(times.values()):
        started = time_at(record, "update_time")
    url = own_id and f"https://chatgpt.com/c/{own_id}"
    return [Conversation(own_id, text_at(record, "title"), messages, started, url)]


def _role(message: Record) -> str:
    return keyword_at(record_at(message, "author"), "role")


def _speech(message: Record) -> str:
    content, metadata = record_at(message, "content"), record_at(message, "metadata")
    if (
        _role(message) in ("system", "developer", "tool")
        or text_at(message, "recipient") not in ("all", "")
        or metadata.get("is_visually_hidden_from_conversation")
        or metadata.get("is_user_system_message")
        or text_at(content, "content_type") not in _SPEECH
    ):
        return ""
    parts = content.get("parts")
    texts = map(_part_text, parts if isinstance(parts, list) else [parts or content.get("text")])
    return _CITATION.sub("", _ENTITY.sub(r"\1", "\n\n".join(filter(None, texts)))).rstrip()


def _part_text(part: object) -> str:
    if isinstance(part, dict):
        return text_at(part, "text") if part.get("content_type") == "audio_transcription" else ""
    return part if isinstance(part, str) else ""
