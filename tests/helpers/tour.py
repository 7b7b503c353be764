"""One walk through the original's fifteen tools, for any door to take."""

import json
import subprocess

from support import FACTS, SUMMARY, request


def curl(url, body, *options):
    """POST as `curl -d` does, and return the status, the content type and the body."""
    command = ["curl", "-sS", "--noproxy", "*", "-w", "\n%{http_code} %{content_type}", "-d", "@-", *options, url]
    sent = json.dumps(body, ensure_ascii=False)
    output = subprocess.run(command, input=sent, capture_output=True, encoding="utf-8", check=True).stdout
    text, _, trailer = output.rpartition("\n")
    status, _, content_type = trailer.partition(" ")
    return int(status), content_type, text


def curl_call(url):
    def call(tool, **arguments):
        result = json.loads(curl(url, request(tool, **arguments))[2])["result"]
        assert not result.get("isError"), result
        return result["structuredContent"]["result"]

    return call


def take_tour(call, word):
    """`word` keeps this tour's pages apart from others in the same store."""
    name, path = f"Kiln {word}", f"entities/kiln-{word}.md"
    pages = call("wiki_stats")["total_pages"]
    made = call("wiki_create", name=name, type="entity", description="一座烧陶的窑")
    assert (made["page_path"], made["status"]) == (path, "draft")
    assert call("wiki_stats")["total_pages"] == pages + 1
    assert call("wiki_review", page_id=name)["passed"] is False

    call("wiki_update", page_id=name, section="Executive Summary", content=SUMMARY)
    call("wiki_update", page_id=name, section="Key Facts", content="\n".join(f"- {fact}" for fact in FACTS))
    assert call("wiki_review", page_id=name)["status"] == "active"
    assert path in [page["page_path"] for page in call("wiki_list", status="active")]

    call("wiki_append_timeline", page_id=name, event="首次点火 glazed", source="logbook")
    assert "首次点火" in call("wiki_get", page_id=name)["timeline"]
    assert path in [hit["page_path"] for hit in call("wiki_search", query="glazed")]
    assert call("wiki_log", limit=1)[0]["paths"] == [path]
    call("wiki_undo")
    page = call("wiki_get", page_id=path)
    assert (page["executive_summary"], "首次点火" in page["timeline"]) == (SUMMARY, False)

    oven = call("entity_register", name=f"Oven {word}", type="entity", aliases=[f"窑炉{word}"])
    assert {oven["id"], made["entity_id"]} <= {entity["id"] for entity in call("entity_list")}
    assert call("entity_merge", id1=oven["id"], id2=made["entity_id"])["success"]
    assert call("entity_resolve", name=f"窑炉{word}")["primary_page"] == path
    assert call("wiki_health")["status"] == "healthy"
