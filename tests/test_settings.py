"""Settings, and a .env as people save it."""

import re
from pathlib import Path

import pytest
import yaml
from support import PROJECT

from wiki_kb import InvalidInputError
from wiki_kb.settings import Settings, load_settings

NAMES = {field.alias for field in Settings.model_fields.values()}
CLEAN = "# 知识库\nMCP_PORT=9000\nMCP_API_KEY=s3cret\nWIKI_EXCLUDE=草稿,old notes\n"


def loaded(content, **flags):
    Path(".env").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_settings(**flags)


def test_flags_beat_the_environment_which_beats_the_file(monkeypatch):
    monkeypatch.setenv("MCP_PORT", "")
    assert loaded(CLEAN).port == 9000
    monkeypatch.setenv("MCP_PORT", "9001")
    assert (loaded(CLEAN).port, loaded(CLEAN, port=9002).port) == (9001, 9002)


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "gbk")),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("=", " = "),
        CLEAN.replace("\nMCP", "\nexport mcp"),
        CLEAN.replace("s3cret", '"s3cret"  # mine').replace(",", "，"),
        CLEAN + "MCP_API_KEY=\n",
        CLEAN + "MCP_API_KEY=  # put a key here\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(content):
    settings = loaded(content)
    assert (settings.port, settings.exclude) == (9000, ("草稿", "old notes"))
    assert settings.api_key.get_secret_value() == "s3cret"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("MCP_API_KEY: s3cret", "Line 2"),
        ("MCP_API_KEY＝s3cret", "Line 2"),
        ('MCP_API_KEY="s3cret', "Line 2"),
        ("MCP_PORT=s3cret", "MCP_PORT"),
        ("MAX_BACKUPS=0", "MAX_BACKUPS"),
        ('WIKI_ROOT="C:\\notes"', "single quotes"),
        ("WIKI_ROOT=~nobody-at-all/wiki", "home folder"),
        ("MCP_API_KEYS=s3cret", "entry 1"),
        ("MCP_API_KEYS=,", "no entry"),
        ("MCP_API_KEYS=a:x:read,b:s3cret", "entry 2"),
        ("MCP_API_KEYS=a:s3cret:admin", "entry 1"),
        ("MCP_API_KEYS=a::write", "entry 1"),
        ("MCP_API_KEYS=a:s3cret:read;b:x:write", "commas"),
        ("MCP_API_KEYS=a:s3cret:read，b:x:write", "commas"),
    ],
)
def test_a_wrong_line_names_its_cause_but_not_its_value(line, cause):
    with pytest.raises(InvalidInputError, match=cause) as raised:
        loaded(f"\n{line}\n")
    assert "s3cret" not in str(raised.value)


def test_a_guessed_code_page_is_trusted_only_for_ascii_values():
    comment = "# лето было жарким\nMCP_PORT=9000\n"
    assert loaded(comment.encode("cp1251")).port == 9000
    with pytest.raises(InvalidInputError, match="Line 3"):
        loaded(f"{comment}MCP_API_KEY=пароль\n".encode("cp1251"))


def test_a_bad_byte_in_a_comment_does_no_harm():
    assert loaded(b"# \xff\n" + CLEAN.encode()).exclude == ("草稿", "old notes")


def test_a_misspelt_name_is_pointed_out_and_other_programs_names_are_not(caplog):
    loaded("MCP_APIKEY=s3cret\nNOTION_DB_PERSON=1\nOPENAI_API_KEY=2\nPUID=3\n")
    (message,) = caplog.messages
    assert re.match(r"MCP_APIKEY .* Did you mean MCP_API_KEY\?", message)


def test_keys_stay_out_of_a_printed_settings_object():
    settings = loaded("MCP_API_KEY=s3cret\nMCP_API_KEYS=My agent : s3cret:2 : READ,\nNOTION_API_KEY=s3cret")
    (key,) = settings.api_keys
    assert (key.name, key.secret.get_secret_value(), key.may_write) == ("My agent", "s3cret:2", False)
    assert "s3cret" not in repr(settings)


def test_the_example_file_has_every_setting_at_its_default():
    defaults = load_settings()
    example = re.sub(r"(?m)^#(?=[A-Z_]+=)", "", (PROJECT / ".env.example").read_text(encoding="utf-8"))
    assert set(re.findall(r"(?m)^(\w+)=", example)) >= NAMES
    assert loaded(example) == defaults


def test_compose_passes_every_setting_on():
    service = yaml.safe_load((PROJECT / "docker-compose.yml").read_text())["services"]["wiki-kb"]
    on_the_host = re.findall(r"\$\{(\w+)", " ".join(service["ports"] + service["volumes"]))
    assert {*(entry.partition("=")[0] for entry in service["environment"]), *on_the_host} >= NAMES
    assert not set(service["environment"]) & set(on_the_host)
