"""Which encoding a file is read in, and which files may be saved again."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from strategies import characters, hostile
from support import put, unchanged

from wiki_kb import DamagedFileError
from wiki_kb.formats.encoding import decode, unix_newlines

# Each of these makes chardet, left to its defaults, answer something other than UTF-8.
MISLEADING = [
    *("~{abcd~}", "\x1b[31mred\x1b[0m", "\x1b$B$3$s\x1b(B", "+/v8-", "+ZeVnLIqe-", "\x01\x02", "BMW", "%PDF-", "MZ"),
    *('<meta charset="gbk">', '<?xml version="1.0" encoding="koi8-r"?>', "# coding: cp1251\n"),
]
texts = st.lists(st.sampled_from(MISLEADING) | hostile | st.text(characters), max_size=4).map("".join)


@settings(max_examples=1000)
@given(texts)
@example("x" * 300_000 + "窑")
@example("word " * 60_000 + "é")
@example("\x1b[0m" + "a" * 200)
def test_valid_utf8_always_reads_as_utf8(text):
    file = decode(text.encode())
    assert (file.encoding, file.note, file.text) == ("utf-8", "", unix_newlines(text.removeprefix("\ufeff")))
    assert file.encode(file.text) == text.encode()


@settings(max_examples=1000)
@given(texts, st.sampled_from("é窑я🔥"), st.sampled_from([0, *range(0x80, 0x100)]), texts)
def test_utf8_with_a_stray_byte_is_read_and_never_saved(before, letter, stray, after):
    file = decode(f"{letter}{before}".encode() + bytes([stray]) + after.encode())
    assert file.text == unix_newlines(f"{letter}{before}\ufffd{after}")
    with pytest.raises(DamagedFileError, match=r"not valid UTF-8|NUL"):
        file.encode(file.text)


@settings(max_examples=1000)
@given(st.binary(max_size=40))
def test_any_bytes_are_refused_or_saved_as_they_were(data):
    file = decode(data)
    assert file.problem or file.encode(file.text) == data


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("# Дача\n\nлето было жарким", "cp1251"),
        ("a coração", "cp1252"),
        ("# 日記\n\n今日はとても暑かったです。", "cp932"),
        ("# 일기\n\n오늘은 날씨가 매우 더웠습니다.", "cp949"),
    ],
)
def test_another_code_page_is_read_and_an_edit_is_refused(wiki, root, text, encoding):
    put(root, "note.md", text.encode(encoding))
    assert text.split("\n")[-1] in wiki.wiki_get(page_id="note", section="body")["content"]
    assert encoding.upper() in wiki.warnings
    with unchanged(root), pytest.raises(DamagedFileError, match=f"read as {encoding.upper()}.*save it as UTF-8"):
        wiki.wiki_append_timeline(page_id="note", event="点火")


@pytest.mark.parametrize("encoding", ["gbk", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    "text",
    [
        "# 会议\n\n明天开会\n",
        "# Kiln\n\nThe kiln was fired on Monday, and the notes are in 会议记录 with the rest of them.\n",
        "BMW 汽车保养记录\n",
    ],
)
def test_a_short_note_with_no_mark_keeps_its_encoding(wiki, root, text, encoding):
    page = put(root, "note.md", text.encode(encoding))
    wiki.wiki_append_timeline(page_id="note", event="点火")
    saved = page.read_bytes().decode(encoding)
    assert saved.startswith(text) and "点火" in saved
