"""For the web page's tests: a made-up pottery's wiki, a visitor without a browser, and a real browser."""

import html
import os
import re
import shutil
from contextlib import closing, contextmanager

import httpx2
import pytest
from starlette.testclient import TestClient
from support import Agent

from wiki_kb.core.store import Store
from wiki_kb.http.app import create_app
from wiki_kb.server.keys import Keyring
from wiki_kb.settings import load_settings

_BROWSERS = ("chromium", "chromium-browser", "google-chrome")
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
KILN = "The gas kiln fires stoneware to cone 10 in about nine hours. Load it on Thursday, and let it cool for a day."


def write_pottery(root):
    """Three agents' work, with something for every screen."""
    with (
        closing(Agent(root, author="claude-code")) as claude,
        closing(Agent(root, author="codex")) as codex,
        closing(Agent(root, author="cursor")) as cursor,
    ):
        facts = ["It holds 14 shelves", "Reduction starts at 1,000 °C, as [[Celadon]] needs"]
        claude.create("Gas kiln", content=KILN, key_facts=facts, tags=["firing"], aliases=["燃气窑"], status="active")
        claude.create(
            "Celadon",
            "concept",
            content="A pale green glaze that takes its colour from iron, fired in the [[Gas kiln]]. 青瓷釉需要还原焰。",
            key_facts=["It has 1.5% iron oxide", "It is thickest on [[Stoneware]]"],
        )
        codex.create("Stoneware", "concept", content="Our clay. It needs a [[Bisque firing]] before the [[Gas kiln]].")
        codex.wiki_update(page_id="Gas kiln", section="relations", content="| fires | [[Stoneware]] | Up to 60 kg |")
        codex.kms_create_index(parent_ref="/", title="Firing")
        codex.kms_create_index(parent_ref="/Firing", title="Gas kiln", target_ref="Gas kiln")
        codex.kms_create_entity(names=["Pyrometric cone"], definition="A small cone that bends at a known heat.")
        codex.kms_create_knowledge(
            title="Pyrometric cone · Placement",
            knowledge_type="aspect",
            entities=["Pyrometric cone"],
            content="Set a [[Pyrometric cone]] behind each spy hole of the [[Gas kiln]].",
        )
        for tool, severity, fix in (
            ("kiln", "high", "Open the damper before lighting the burners."),
            ("kiln", "low", "Brush kiln wash on the top of a shelf only."),
            ("wheel", "low", "Wedge reclaimed clay twice, or it throws off centre."),
        ):
            cursor.knowledge_write(
                category="pitfalls", content=f"## tool\n{tool}\n## severity\n{severity}\n## fix\n{fix}"
            )
        cursor.wiki_update(page_id="Celadon", section="facts", old_text="1.5% iron oxide", content="2% red iron oxide")
        event = "With the new burners, firing 41 reached cone 10 in seven hours."
        codex.wiki_append_timeline(page_id="Gas kiln", event=event, source="Kiln log, page 12")
        summary = KILN.replace("nine", "seven").replace("Thursday", "Friday morning")
        claude.wiki_update(page_id="Gas kiln", section="summary", content=summary)


class Visitor:
    """Follows redirects, keeps cookies and sends the page's own forms, as a browser without scripts does."""

    def __init__(self, server, key=None, http=None):
        self.http = http or httpx2.Client(base_url=server.base, follow_redirects=True, trust_env=False, timeout=120)
        if key:
            assert self.submit(self.get(), "login", key=key).status_code == 200

    def get(self, screen="", **query):
        return self.http.get(f"/ui/{screen}".rstrip("/"), params=query)

    def follow(self, reply, label):
        return self.http.get(link_named(reply, label))

    def submit(self, reply, action, **changes):
        return self.http.post(f"/ui/{action}", data=form_in(reply, action) | changes)


@contextmanager
def visiting(root):
    """A visitor to a server inside this process, which starts sooner than a real one."""
    with closing(Store(load_settings(root=root))) as store:
        yield Visitor(None, http=TestClient(create_app(store, Keyring(store.settings)), "http://nas.local:8764"))


def link_named(reply, label):
    """The address of the first link whose text starts so."""
    links = re.findall(r'(?s)<a [^>]*href="([^"]*)"[^>]*>(.*?)</a>', reply.text.partition("<main")[2])
    texts = ((address, html.unescape(re.sub(r"<[^>]*>", "", text))) for address, text in links)
    return html.unescape(next(address for address, text in texts if text.startswith(label)))


def form_in(reply, action):
    """The hidden fields of the first form that posts to `action`."""
    form = re.search(rf'(?s)method="post" action="/ui/{action}"[^>]*>(.*?)</form>', reply.text)
    assert form, text_of(reply)
    return {name: html.unescape(value) for name, value in re.findall(r'name="(\w+)" value="([^"]*)"', form[1])}


def links_in(reply):
    return [html.unescape(address) for address in re.findall(r'<a [^>]*href="([^"]*)"', reply.text)]


def text_of(reply):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", reply.text.partition("<main")[2].partition(">")[2])).split())


@contextmanager
def chromium():
    # CI sets this, so that a missing browser cannot pass for success.
    give_up = pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip
    if not (program := next(filter(None, map(shutil.which, _BROWSERS)), None)):
        give_up(f"no browser: none of {', '.join(_BROWSERS)} is on PATH")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        give_up("no browser: playwright is not installed")
    with (
        sync_playwright() as driver,
        closing(driver.chromium.launch(executable_path=program, args=_QUIET)) as own,
    ):
        yield own
