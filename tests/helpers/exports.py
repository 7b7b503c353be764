"""Small exports and transcripts in the layouts that the programs write."""

import io
import json
import zipfile

# Noon in UTC, so that it is 2026-03-10 in nearly every zone.
NOON = 1773144000
DAY = "2026-03-10"


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content if isinstance(content, str | bytes) else json.dumps(content))
    return buffer.getvalue()


def lines(*records):
    return "".join(f"{each if isinstance(each, str) else json.dumps(each)}\n" for each in records)


def said(role, *parts, kind="text", **more):
    return {"author": {"role": role}, "content": {"content_type": kind, "parts": list(parts)}, **more}


def chatgpt(own_id, *messages, title="Kiln talk", start=NOON, **more):
    """A text is the user's or the assistant's, by turns."""
    mapping = {"0": {"parent": None, "message": None}}
    for number, message in enumerate(messages, 1):
        message = said(("assistant", "user")[number % 2], message) if isinstance(message, str) else message
        mapping[str(number)] = {"parent": str(number - 1), "message": {"create_time": start + number, **message}}
    own = {"id": own_id, "title": title, "create_time": start, "current_node": str(len(messages))}
    return {**own, "mapping": mapping, **more}


def claude_code(uuid, parent, kind, content, **more):
    line = {"type": kind, "uuid": uuid, "parentUuid": parent, "sessionId": "s1", "timestamp": f"{DAY}T12:00:00.000Z"}
    return {**line, "message": {"role": kind, "content": content}, **more}


def codex(kind, **payload):
    return {"timestamp": f"{DAY}T12:00:00.000Z", "type": kind, "payload": payload}


def codex_item(role, text):
    block = {"type": "output_text" if role == "assistant" else "input_text", "text": text}
    return codex("response_item", type="message", role=role, content=[block])
