"""claude.ai's export: conversations, projects and memories."""

import re
import zlib
from collections.abc import Iterator

from wiki_kb.errors import DamagedFileError
from wiki_kb.exchange.imports.records import (
    Record,
    block_texts,
    branch,
    keyword_at,
    newest_leaf,
    record_at,
    records_at,
    text_at,
    time_at,
)
from wiki_kb.formats.imported import Conversation, Document, Message
from wiki_kb.formats.markdown import block_quote
from wiki_kb.formats.names import one_line

_MEMORY_KEYS = {"conversations_memory", "project_memories", "memory_files"}
# Thinking, and what stands in the place of a tool. A reply may also be about <thinking>, further on.
_NOT_SPEECH = re.compile(
    r"<antThinking>(?:(?!<antThinking>).)*?</antThinking>|\A\s*<thinking>.*?</thinking>"
    r"|```\nThis block is not supported on your current device yet\.\n```",
    re.DOTALL,
)


def recognises(record: Record) -> bool:
    return "chat_messages" in record or _is_project(record) or not _MEMORY_KEYS.isdisjoint(record)


def _is_project(record: Record) -> bool:
    return "docs" in record or "prompt_template" in record


def read(record: Record) -> list[Conversation | Document]:
    if "chat_messages" in record:
        return [_conversation(record)]
    if not recognises(record):
        raise DamagedFileError("it has no `chat_messages`")
    return list(_project(record) if _is_project(record) else _memories(record))


def _conversation(record: Record) -> Conversation:
    if not isinstance(record["chat_messages"], list | None):
        raise DamagedFileError("its `chat_messages` is not a list")
    listed = {text_at(each, "uuid") or str(n): each for n, each in enumerate(records_at(record, "chat_messages"))}
    times = {key: time_at(message, "created_at") for key, message in listed.items()}
    # Older exports, and older messages of a newer one, follow each other in order.
    parents = {
        key: text_at(message, "parent_message_uuid") or before
        for before, (key, message) in zip(["", *listed], listed.items(), strict=False)
    }
    leaf = text_at(record, "current_leaf_message_uuid")
    messages = [
        Message(speaker, text, times[key], key)
        for key in branch(parents, leaf if leaf in listed else newest_leaf(parents, times))
        if (text := _speech(listed[key], speaker := keyword_at(listed[key], "sender").replace("human", "user")))
    ]
    own_id = text_at(record, "uuid")
    url = own_id and f"https://claude.ai/chat/{own_id}"
    return Conversation(own_id, text_at(record, "name"), messages, time_at(record, "created_at"), url)


def _speech(message: Record, speaker: str) -> str:
    texts = block_texts(message.get("content"), "text")
    # Beside blocks of other kinds, `text` is only a copy of the thinking.
    if not texts and all(block.get("type") == "text" for block in records_at(message, "content")):
        texts = [text_at(message, "text")]
    if speaker == "assistant":
        texts = [_NOT_SPEECH.sub("", text) for text in texts]
    # A long paste becomes an attachment, and may be all that the user said.
    for attachment in records_at(message, "attachments"):
        if content := text_at(attachment, "extracted_content").strip():
            name = one_line(text_at(attachment, "file_name")) or "text"
            texts.append(block_quote("\n".join([f"Attached: {name}", "", *content.splitlines()])))
    return "\n\n".join(text.strip("\n") for text in texts if text.strip())


def _document(own_id: str, title: str, text: str, *records: Record) -> Iterator[Document]:
    created, changed = (
        next(filter(None, (time_at(record, *keys) for record in records)), None)
        for keys in (("created_at", "updated_at"), ("updated_at", "created_at"))
    )
    if text.strip():
        yield Document(
            own_id, title, text, created.astimezone().date() if created else None, changed, has_versions=True
        )


def _project(project: Record) -> Iterator[Document]:
    name = text_at(project, "name") or "Untitled"
    own_id = text_at(project, "uuid") or name
    about = "\n\n".join(filter(None, (text_at(project, key) for key in ("description", "prompt_template"))))
    yield from _document(f"project/{own_id}", f"Project: {name}", about, project)
    for doc in records_at(project, "docs"):
        file_name, text = text_at(doc, "filename"), text_at(doc, "content")
        doc_id = text_at(doc, "uuid") or f"{zlib.crc32(ascii([file_name, text]).encode()):08x}"
        yield from _document(f"project/{own_id}/{doc_id}", f"{name}: {file_name}", text, doc, project)


def _memories(record: Record) -> Iterator[Document]:
    own_id = f"memory/{text_at(record, 'account_uuid')}"
    yield from _document(own_id, "Claude's memory", text_at(record, "conversations_memory"), record)
    for project in (memories := record_at(record, "project_memories")):
        yield from _document(f"{own_id}/{project}", "Claude's memory of a project", text_at(memories, project), record)
    for file in records_at(record, "memory_files"):
        name = text_at(file, "path").lstrip("/")
        yield from _document(f"{own_id}/{name}", f"Claude's memory: {name}", text_at(file, "content"), file)
