import json

import pytest
from made_up_secrets import API_KEY, SHAPES, TOKEN, filler, private_key
from support import PROJECT, put

from wiki_kb.formats.secrets import find_secrets, redact


@pytest.mark.parametrize(("kind", "secret"), SHAPES, ids=[kind for kind, _ in SHAPES])
def test_each_shape_is_found_whole_wherever_it_stands(kind, secret):
    for before, after in (("", ""), ("密钥是", "。"), ('KEY="', '"'), ("a\\n", " b"), ("https://me:", "@host/a")):
        text = before + secret + after
        assert [found.kind for found in find_secrets(text)] == [kind]
        assert redact(text) == (f"{before}REDACTED{after}", 1)


def test_only_the_value_of_a_named_key_goes():
    assert redact(f"aws_secret_access_key = {filler(40)}\n") == ("aws_secret_access_key = REDACTED\n", 1)


def test_a_private_key_that_is_cut_short_goes_without_the_prose_after_it():
    cut = "\n".join(private_key().split("\n")[:3])
    assert redact(f"{cut}\nWhy does it fail?") == ("REDACTED\nWhy does it fail?", 1)


@pytest.mark.parametrize(
    "text",
    [
        "the risk-" + filler(48),
        "sk-learn-is-a-library-for-machine-learning-in-python",
        "commit " + filler(40, "0123456789abcdef"),
        "gh" + "p_" + "x" * 36,
        "AK" + "IA" + "IOSFODNN7" + "EXAMPLE",
        "-".join(["sk", "ant", "your", "api", "key", "goes", "here", "between", "the", "quotes"]),
        "It starts with " + private_key().split("\n")[0] + " and goes on.",
        "password: see the safe",
        "eyJ" * 100_000,
        (private_key().split("\n")[0] + "\n") * 20_000,
    ],
    ids=lambda text: text[:12],
)
def test_look_alikes_are_left_alone(text):
    assert redact(text) == (text, 0)


def test_no_file_of_the_project_holds_one():
    paths = [path for folder in ("wiki_kb", "tests", "docs", "benchmarks") for path in (PROJECT / folder).rglob("*")]
    texts = {path: path.read_text(encoding="utf-8") for path in paths if path.suffix in (".py", ".md", ".json")}
    assert [path.name for path, text in texts.items() if redact(text)[1]] == []


def test_a_write_is_warned_of_and_the_finding_never_quotes_it(wiki, root):
    wiki.create(content=f"Deploy with {TOKEN}.")
    wiki.wiki_append_timeline(page_id="kiln", event=f"Rotated to {API_KEY}", source="chat")
    assert "page.secret" in [finding["code"] for finding in wiki.reply["diagnostics"]["new"]]
    put(root, "raw/chat.md", f"---\ntitle: a: b\n---\n[[nowhere]]\n{private_key()}\n")
    wiki.kms_create_entity(names=["Clay"], definition=f"Bought with {TOKEN}")
    findings = wiki.wiki_diagnostics(code="page.secret")
    assert [(each["location"], each["severity"]) for each in findings] == [
        (place, "Warning") for place in ("Clay", "entities/kiln.md", "entities/kiln.md", "raw/chat.md")
    ]
    assert findings[-1]["message"].startswith("Line 5 holds what looks like a private key.")
    assert not any(part in json.dumps(findings) for part in (TOKEN[-12:], API_KEY[-12:], filler(64)[:12]))
    assert [each["code"] for each in wiki.wiki_diagnostics() if each["location"] == "raw/chat.md"] == ["page.secret"]
