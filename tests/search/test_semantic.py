"""Search by meaning, with the real all-MiniLM-L6-v2."""

import json
import shutil
import sys

import pytest
from support import Server, cli, eventually, put

from wiki_kb import InvalidInputError
from wiki_kb.search import semantic

MODEL = "Xenova/all-MiniLM-L6-v2"
QUESTION = "Why were people billed two times?"
INCIDENT = "Customers saw duplicate charges on their cards after the payment job was retried."


@pytest.fixture(scope="session")
def model_folder():
    embedder = pytest.importorskip("wiki_kb.search.embedder", reason="the extra `semantic` is not installed")
    try:
        return embedder._from_hub(MODEL)
    except Exception as error:
        pytest.skip(f"{MODEL} is not downloaded, and cannot be: {type(error).__name__}")


@pytest.fixture
def pages(model_folder, root, monkeypatch):
    monkeypatch.setenv("WIKI_EMBEDDING_MODEL", MODEL)
    put(root, "incident.md", INCIDENT)
    put(root, "kiln.md", "The kiln fires clay until it turns into ceramic.")
    put(root, "cluster.md", "我们下周迁移数据库集群")


@pytest.fixture
def embedded(pages, monkeypatch):
    """Every passage that the model is given."""
    from wiki_kb.search.embedder import Embedder

    texts, embed = [], Embedder.passage
    monkeypatch.setattr(Embedder, "passage", lambda self, text: texts.append(text) or embed(self, text))
    return texts


def test_it_is_off_and_unimported_by_default(root):
    script = "import sys, wiki_kb; print(wiki_kb.Wiki(sys.argv[1]).call('wiki_search', query='a'), *sys.modules)"
    output = cli(root, command=[sys.executable, "-c", script]).stdout
    assert "'backend': 'local'" in output and not {"numpy", "onnxruntime", "httpx2"} & set(output.split())


def test_the_runtime_keeps_no_telemetry(pages, model_folder, root, tmp_path):
    """Left alone, ONNX Runtime stores a device id and queues events for Microsoft."""
    (home := tmp_path / "home").mkdir()
    env = {"HOME": str(home), "XDG_CACHE_HOME": str(home), "ORT_DISABLE_TELEMETRY": "", "CI": ""}
    done = cli("search", QUESTION, "--root", root, env=env | {"WIKI_EMBEDDING_MODEL": str(model_folder)})
    assert "incident.md" in done.stdout
    assert list(home.rglob("*")) == []


def test_a_page_with_no_word_in_common_is_found_and_nonsense_is_not(pages, open_wiki):
    wiki = open_wiki()
    (hit,) = wiki.wiki_search(query=QUESTION)
    assert (hit["snippet"], hit["why"], wiki.reply["backend"]) == (INCIDENT, "similar meaning", "local+semantic")
    assert wiki.wiki_context(query=QUESTION)[0]["text"] == INCIDENT
    for query in ("vbnq plorzt", "wxyzzy frobnak qq", "jjjjkkkk", '"billed two times"'):
        assert wiki.found(query) == [], query
    assert wiki.found(QUESTION, type="person") == []


def test_a_model_has_no_say_in_a_language_that_it_cannot_read(pages, open_wiki):
    wiki = open_wiki()
    assert wiki.found("迁移数据库") == ["cluster.md"] and wiki.reply["backend"] == "local"


def test_text_is_embedded_once_whatever_happens_to_the_cache(embedded, open_wiki, root):
    put(root, "log.md", "---\ntitle: Log\n---\n" + "".join(f"Day {n} was a quiet one. " for n in range(150)))
    wiki = open_wiki()
    wiki.found(QUESTION)
    assert len(embedded) == len(set(embedded)) > 5
    embedded.clear()
    wiki.wiki_append_timeline(page_id="log", event="The roof leaked in the storm")
    assert wiki.found("rain came through the ceiling")[0] == "log.md" and len(embedded) == 1
    assert "roof leaked" in wiki.reply["result"][0]["snippet"]
    wiki.wiki_delete(page_id="incident")
    assert wiki.found(QUESTION) == []
    wiki.wiki_undo()
    wiki.close()
    for path in (root / ".wiki-kb").glob("cache.sqlite*"):
        path.unlink()
    assert open_wiki().found(QUESTION) == ["incident.md"] and len(embedded) == 1


def test_a_page_edited_many_times_does_not_crowd_out_the_rest(pages, open_wiki, root, monkeypatch):
    monkeypatch.setattr(semantic, "NEAREST_CHUNKS", 3)
    wiki = open_wiki()
    for number in range(10):
        put(root, "echo.md", f"{QUESTION} {number}")
        assert wiki.found(QUESTION) == ["echo.md", "incident.md"]


def test_a_backlog_is_reported_until_reindex_has_cleared_it(pages, open_wiki, root):
    for number in range(30):
        put(root, f"{number}.md", f"Shelf {number}")
    wiki = open_wiki()
    assert wiki.found("duplicate") == ["incident.md"] and "wiki-kb reindex" in wiki.warnings
    assert wiki.check("semantic")["message"].startswith("0 of 33 pages")
    done = cli("reindex", "--root", root)
    assert (done.returncode, "33 of 33 pages" in done.stderr) == (0, True)
    assert wiki.found(QUESTION) == ["incident.md"] and not wiki.warnings and wiki.check("semantic")["status"] == "ok"


def test_a_file_written_by_hand_is_found_by_meaning_or_the_reply_says_so(pages, root):
    with Server(root) as server:
        put(root, "hand.md", "The physician prescribed antibiotics.")
        eventually(lambda: server.call("wiki_search", query="physician")["result"])

        def found():
            reply = server.call("wiki_search", query="doctor gave medicine")
            assert reply["result"] or reply.get("warnings")
            return reply["result"]

        assert eventually(found, 60)[0]["page_path"] == "hand.md"


def test_a_model_in_a_folder_works_and_damaged_vectors_are_made_again(
    pages, model_folder, open_wiki, root, monkeypatch
):
    monkeypatch.setenv("WIKI_EMBEDDING_MODEL", str(shutil.copytree(model_folder, root.parent / "model")))
    wiki = open_wiki()
    assert wiki.found(QUESTION) == ["incident.md"]
    wiki.close()
    next((root / ".wiki-kb").glob("semantic-*.sqlite")).write_bytes(b"damage" * 1000)
    wiki = open_wiki()
    assert wiki.found("duplicate") == ["incident.md"] and "failed" in wiki.warnings
    assert wiki.found(QUESTION) == ["incident.md"]


@pytest.mark.parametrize(("model", "said"), [("./nowhere", "there is no folder"), (".", "needs tokenizer.json")])
def test_a_model_that_cannot_be_loaded_is_explained(open_wiki, root, monkeypatch, model, said):
    pytest.importorskip("wiki_kb.search.embedder", reason="the extra `semantic` is not installed")
    monkeypatch.setenv("WIKI_EMBEDDING_MODEL", model)
    put(root, "kiln.md", "Clay")
    wiki = open_wiki()
    assert wiki.found("clay") == ["kiln.md"] and said in wiki.warnings and said in wiki.check("semantic")["message"]
    failed = cli("reindex", "--root", root)
    assert failed.returncode == 1 and said in failed.stderr


def test_a_missing_extra_is_explained(open_wiki, monkeypatch):
    monkeypatch.setenv("WIKI_EMBEDDING_MODEL", MODEL)
    monkeypatch.setitem(sys.modules, "wiki_kb.search.embedder", None)
    wiki = open_wiki()
    assert wiki.found("clay") == [] and "WIKI_EXTRAS=semantic" in wiki.warnings


def pooled_by(config, model_folder, folder):
    """The same weights under another pooling file."""
    if not folder.exists():
        shutil.copytree(model_folder, folder)
    put(folder, "1_Pooling/config.json", json.dumps(config))
    return str(folder)


def test_pooling_is_read_in_both_of_its_spellings(model_folder, tmp_path):
    import numpy as np

    from wiki_kb.search.embedder import Embedder

    def embedder(config):
        return Embedder(pooled_by(config, model_folder, tmp_path / "model"))

    plain = embedder({})
    ids = np.array([plain._tokenizer.encode(INCIDENT).ids])
    feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    tokens = plain._session.run(None, feed)[0][0]
    for config, expected in (
        ({}, tokens.mean(axis=0)),
        ({"pooling_mode": "cls"}, tokens[0]),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, tokens[0]),
        ({"pooling_mode": "lasttoken"}, tokens[-1]),
        ({"pooling_mode_lasttoken": True, "pooling_mode_cls_token": False}, tokens[-1]),
        ({"pooling_mode_max_tokens": True}, tokens.max(axis=0)),
        ({"pooling_mode": ["cls", "mean"]}, np.concatenate([tokens[0], tokens.mean(axis=0)])),
    ):
        assert np.allclose(embedder(config).passage(INCIDENT), expected / np.linalg.norm(expected), atol=1e-5), config
    with pytest.raises(InvalidInputError, match="pooling mode 'attention'"):
        embedder({"pooling_mode": "attention"})


def test_vectors_that_were_pooled_in_another_way_are_made_again(
    embedded, model_folder, open_wiki, tmp_path, monkeypatch
):
    counts = []
    for mode in ("mean", "mean", "cls", "cls"):
        monkeypatch.setenv("WIKI_EMBEDDING_MODEL", pooled_by({"pooling_mode": mode}, model_folder, tmp_path / "model"))
        open_wiki().found(QUESTION)
        counts.append(len(embedded))
    assert counts == [3, 3, 6, 6]
