"""What is speech in each program's export, and what is not."""

import gzip
import json

import pytest
from exports import DAY, NOON, chatgpt, claude_code, codex, codex_item, lines, said, zipped
from importing import counts, import_content, import_paths, source, turns
from support import put, unpack

from wiki_kb.operations.brief import TITLE

NO = "NOT-SPEECH"


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return unpack("imports", tmp_path_factory.mktemp("samples"))


def test_every_sample_is_found_by_its_words_and_by_its_date(wiki, samples):
    expected = [
        ("chatgpt", "chatgpt.json", "LaunchPanel", "2026-08-07"),
        ("claude", "claude.json", "term sheet", "2026-08-07"),
        ("claude-code", "claude-code.jsonl", "goodbye function", "2025-12-24"),
        ("codex", "codex.jsonl", "bridge check-in", "2026-08-02"),
        ("codex", "codex-paginated.jsonl", "trimmed fixture", "2026-08-03"),
        ("files", "test.pdf", "divergent thinking", "2023-10-05"),
        ("files", "test.docx", "Qingyun", "2024-03-15"),
        ("files", "test.epub", "blockquote", None),
        ("files", "test_blog.html", "untuned", "2023-04-21"),
    ]
    for kind, name, words, day in expected:
        page = source(wiki, path := import_paths(wiki, kind, samples / name)["paths"][0])
        assert "ONLY-TEXT" not in page.text and "xml version" not in page.text
        assert wiki.found(words, sources=True)[0] == path
        assert wiki.found(words) == [] and "with `sources`" in wiki.warnings
        # West of Greenwich, a conversation at dawn in UTC is of the day before.
        assert (own := page.frontmatter.text("date"))[:7] == (day or own)[:7]
        assert path in wiki.found(own, sources=True)
    assert wiki.wiki_diagnostics() == []


def test_chatgpt_keeps_the_trunk_and_only_its_speech(wiki):
    voice = {"content_type": "audio_transcription", "text": "How hot is cone 6?"}
    talk = chatgpt(
        "c1",
        said("user", NO, metadata={"is_visually_hidden_from_conversation": True}),
        said("user", NO, kind="user_editable_context"),
        said("user", {"content_type": "image_asset_pointer"}, voice, kind="multimodal_text", metadata=None),
        said("assistant", NO, recipient="bio"),
        said("assistant", NO, kind="thoughts"),
        said("tool", NO),
        said("assistant", 'In \ue200entity\ue202["city","Delft",0]\ue201, 1,222 °C. \ue200cite\ue202turn0\ue201'),
        said("assistant", "Roughly【1†source】."),
        title=None,
        create_time=None,
    )
    talk["mapping"]["retry"] = {"parent": "3", "message": said("assistant", NO, create_time=NOON + 5)}
    talk["mapping"]["0"]["parent"] = "2"
    for current in ("8", None):
        report = import_content(wiki, "chatgpt", [talk | {"id": f"c{current}", "current_node": current}])
        assert turns(wiki, report) == ["user: How hot is cone 6?", "assistant: In Delft, 1,222 °C.\n\nRoughly."]
    assert report["paths"] == [f"raw/chatgpt/{DAY}-how-hot-is-cone-6-2.md"]


def test_claude_keeps_the_newest_branch_with_what_was_pasted(wiki):
    def message(uuid, parent, sender, second, **more):
        return {
            "uuid": uuid,
            "parent_message_uuid": parent,
            "sender": sender,
            "created_at": f"{DAY}T12:00:0{second}Z",
            **more,
        }

    thinking = {"type": "thinking", "thinking": NO}
    pasted = [{"file_name": "paste.txt", "extracted_content": "Cone 6\nuser: glaze"}]
    messages = [
        message("a", "00000000-0000-4000-8000-000000000000", "human", 1, text="Read this", attachments=pasted),
        message(
            "c", "a", "assistant", 3, text=NO, content=[thinking, {"type": "text", "text": "Use <thinking> tags."}]
        ),
        message("d", "c", "assistant", 4, text=NO, content=[thinking]),
        message("b", "a", "assistant", 2, text="An earlier try"),
    ]
    talk = {"uuid": "1", "name": "", "chat_messages": messages}
    report = import_content(wiki, "claude", [talk, talk | {"uuid": "2", "current_leaf_message_uuid": "b"}])
    asked = "user: Read this\n\n> Attached: paste.txt\n>\n> Cone 6\n> user: glaze"
    assert turns(wiki, report) == [asked, "assistant: Use <thinking> tags."]
    assert turns(wiki, report, 1) == [asked, "assistant: An earlier try"]


def test_claudes_projects_and_memories_come_from_several_zips(wiki, tmp_path):
    project = {"uuid": "p", "name": "Studio", "prompt_template": "Be brief", "created_at": f"{DAY}T12:00:00Z"}
    project["docs"] = [{"filename": "../glaze.md", "content": "Tenmoku"}]
    memory = {"conversations_memory": "A potter", "memory_files": [{"path": "/../../notes.md", "content": "Celadon"}]}
    put(tmp_path, "export/projects-000.zip", zipped({"projects/p.json": project, "users.json": [{"uuid": "u"}]}))
    put(tmp_path, "export/memories-000.zip", zipped({"memories/m.json": memory}))
    report = import_paths(wiki, "claude", tmp_path / "export")
    assert counts(report) == {"imported": 4} and {path.rpartition("/")[0] for path in report["paths"]} == {"raw/claude"}
    assert [source(wiki, path).body for path in report["paths"]] == ["A potter", "Celadon", "Be brief", "Tenmoku"]
    changed = import_content(wiki, "claude", memory | {"conversations_memory": "A glazer"}, "memories.json")
    assert counts(changed) == {"updated": 1, "already_present": 1}


def test_claude_code_crosses_a_compaction_and_leaves_out_what_was_injected(wiki, tmp_path):
    def text(words):
        return {"type": "text", "text": words}

    session = lines(
        {"type": "summary", "summary": "Old title"},
        {"type": "attachment", "uuid": "h", "parentUuid": None, "attachment": {"content": f"{TITLE}\n{NO}"}},
        claude_code("0", "h", "user", f"{TITLE}, Monday\n{NO}"),
        claude_code("1", "0", "user", [text(f"<ide_selection>{NO}</ide_selection>"), text("Fix the kiln")]),
        claude_code("x", "1", "assistant", [text(NO)]),
        claude_code("2", "1", "assistant", [{"type": "thinking", "thinking": NO}, text("Looking.")]),
        claude_code("3", "2", "user", [{"type": "tool_result", "content": NO}]),
        claude_code("4", "3", "user", NO, isMeta=True),
        '{"type": "progress", "uuid": "torn", "paren',
        claude_code("5", "torn", "assistant", [text("Fixed.")]),
        {"type": "system", "subtype": "compact_boundary", "uuid": "6", "parentUuid": None, "logicalParentUuid": "5"},
        claude_code("7", "6", "user", NO, isCompactSummary=True),
        claude_code("8", "7", "user", f"<system-reminder>\n{NO}\n</system-reminder>What is a <system-reminder>?"),
        claude_code("9", "8", "user", [text("[Request interrupted by user]")]),
        claude_code("y", "9", "assistant", [text(NO)], isSidechain=True),
        {"type": "custom-title", "customTitle": "Kiln repair"},
        {"type": "ai-title", "aiTitle": "A guess"},
    )
    put(tmp_path, "projects/-studio/s1.jsonl", session)
    put(tmp_path, "projects/-studio/s1/subagents/agent-1.jsonl", lines(claude_code("z", None, "user", NO)))
    report = import_paths(wiki, "claude-code", tmp_path / "projects")
    assert counts(report) == {"imported": 1, "skipped": 1}
    assert report["paths"] == [f"raw/claude-code/{DAY}-kiln-repair.md"]
    assert turns(wiki, report) == [
        *("user: Fix the kiln", "assistant: Looking.\n\nFixed.", "user: What is a <system-reminder>?")
    ]


def test_codex_says_each_thing_once(wiki):
    def completed(kind, block, text):
        return codex(
            "event_msg", type="item_completed", item={"type": kind, "content": [{"type": block, "text": text}]}
        )

    session = lines(
        codex("session_meta", id="r1"),
        codex_item("developer", NO),
        codex_item("user", NO),
        codex("event_msg", type="user_message", message="<b>Bold</b>"),
        completed("UserMessage", "text", "<b>Bold</b>"),
        codex("event_msg", type="agent_message", message="Yes."),
        codex_item("assistant", "Yes."),
        "[1, 2]",
        completed("UserMessage", "text", NO),
        codex_item("assistant", NO),
        codex("event_msg", type="thread_rolled_back", num_turns=1),
        completed("UserMessage", "text", f"# Context from my IDE setup:\n{NO}\n## My request for Codex:\nAgain"),
        completed("AgentMessage", "Text", "Done."),
    )
    report = import_content(wiki, "codex", gzip.compress(session.encode()), "rollout-1.jsonl.gz")
    assert counts(report) == {"imported": 1, "skipped": 1}
    assert turns(wiki, report) == ["user:\n\n<b>Bold</b>", "assistant: Yes.", "user: Again", "assistant: Done."]


def test_codex_without_events_falls_back_on_its_items(wiki):
    context = codex_item("user", f"<environment_context>{NO}</environment_context>")
    items = [context, codex_item("user", "Hello"), codex_item("assistant", "Hi")]
    session = lines({"id": "old", "timestamp": f"{DAY}T12:00:00Z"}, {"record_type": "state"})
    session += "".join(json.dumps(item["payload"]) + "\n" for item in items)
    assert turns(wiki, import_content(wiki, "codex", session, "rollout.jsonl")) == ["user: Hello", "assistant: Hi"]


def test_a_speaker_in_another_case_is_read_and_an_unknown_one_is_reported(wiki):
    said_by = {"Human": "Hello", " ASSISTANT ": "Hi", "narrator": "Meanwhile"}
    exports = {
        "chatgpt": [chatgpt("c", *(said(role.replace("Human", "User"), text) for role, text in said_by.items()))],
        "claude": [{"uuid": "c", "chat_messages": [{"sender": role, "text": text} for role, text in said_by.items()]}],
        # Gathered into one array, too.
        "claude-code": [
            claude_code(text, None, "user", text, type=role.replace("Human", "User")) for role, text in said_by.items()
        ],
    }
    for kind, export in exports.items():
        report = import_content(wiki, kind, export)
        assert turns(wiki, report) == ["user: Hello", "assistant: Hi"] and "by 'narrator'" in report["problems"][0]
