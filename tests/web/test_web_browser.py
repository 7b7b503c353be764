"""The web page in a real Chromium. One server and one browser serve every test."""

import re

import pytest
from support import Server, git, put, unchanged
from web_support import chromium, write_pottery

WRITER, READER = "writer-5ecret", "reader-5ecret"
OWN_IMAGE = re.compile(r"/ui/(static/icon\.svg|file\?)")
MARKUP = "<img src=x onerror=alert(1)>\"'</title><b class=leak>&amp;"


@pytest.fixture(scope="module")
def browser():
    with chromium() as own:
        yield own


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    root = tmp_path_factory.mktemp("browser") / "wiki"
    write_pottery(root)
    with Server(root, env={"MCP_API_KEY": WRITER, "MCP_API_KEYS": f"guest:{READER}:read"}) as own:
        yield own


@pytest.fixture
def tab(browser, server):
    """A fresh visitor. No test may raise a dialog, break the security policy, or fetch anything but our own files."""
    context = browser.new_context(base_url=server.base)
    page, faults = context.new_page(), []
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("pageerror", faults.append)
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    page.on(
        "request", lambda sent: sent.resource_type == "image" and not OWN_IMAGE.search(sent.url) and faults.append(sent)
    )
    page.on("request", lambda sent: sent.url.startswith(server.base + "/") or faults.append(sent))
    yield page
    context.close()
    assert not faults


def log_in(tab, key=WRITER, address="/"):
    tab.goto(address)
    tab.get_by_label("Key").fill(key)
    tab.get_by_label("Key").press("Enter")
    tab.get_by_role("navigation", name="Sections").wait_for()


def heading(tab, name):
    tab.get_by_role("heading", level=1, name=name, exact=True).wait_for()


def test_logging_in_and_out(tab):
    tab.goto("/ui/page?id=Celadon")
    tab.get_by_label("Key").fill("wrong")
    tab.get_by_role("button", name="Log in").click()
    assert "not a key" in tab.get_by_role("alert").inner_text()

    tab.get_by_label("Key").fill(WRITER)
    tab.get_by_role("button", name="Log in").click()
    heading(tab, "Celadon")
    (cookie,) = tab.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"], cookie["path"]) == (True, "Lax", "/ui")
    assert WRITER not in cookie["value"]

    tab.get_by_role("button", name="Log out").click()
    tab.get_by_label("Key").wait_for()
    tab.context.add_cookies([cookie])
    assert tab.goto("/ui").status == 401


def test_searching_and_following_links_by_keyboard(tab):
    log_in(tab)
    tab.wait_for_load_state()
    tab.keyboard.press("/")
    tab.keyboard.type("pale gree")
    tab.get_by_text("“pale gree”").wait_for()
    assert tab.locator(".hits li").first.locator("mark").all_inner_texts() == ["pale", "green"]

    tab.keyboard.press("ArrowDown")
    tab.keyboard.press("Enter")
    heading(tab, "Celadon")
    tab.locator(".truth").get_by_role("link", name="Gas kiln").press("Enter")
    heading(tab, "Gas kiln")
    assert "Kiln log, page 12" in tab.locator(".timeline li").first.inner_text()
    tab.locator(".neighbours a", has_text="Stoneware").locator("circle").click()
    heading(tab, "Stoneware")

    tab.get_by_role("searchbox").fill("还原焰")
    tab.get_by_text("“还原焰”").wait_for()
    assert tab.locator(".hits .name").all_inner_texts() == ["Celadon"]
    tab.go_back()
    heading(tab, "Stoneware")


def test_back_twice_from_a_result_shows_the_screen_before_the_search(tab):
    log_in(tab, address="/ui/entities")
    tab.wait_for_load_state()
    tab.get_by_role("searchbox").fill("celadon")
    tab.locator(".hits .name").first.click()
    heading(tab, "Celadon")
    tab.go_back()
    heading(tab, "Search")
    tab.wait_for_load_state()
    tab.evaluate("history.back()")
    heading(tab, "Entities")


def test_a_word_is_corrected_on_a_phone_with_a_double_click(tab, server):
    path = put(server.root, "Shelf.md", "\nIt holds 14 pots.\n")
    tab.set_viewport_size({"width": 360, "height": 740})
    log_in(tab, address="/ui/page?id=Shelf")
    tab.get_by_role("link", name="Edit", exact=True).click()
    editor = tab.get_by_label("Text")
    editor.fill(editor.input_value().replace("14", "十六"))
    assert tab.evaluate("document.documentElement.scrollWidth") == 360
    tab.get_by_role("button", name="Save").dblclick()
    assert "The page is saved" in tab.get_by_role("status").inner_text()
    assert path.read_bytes() == "\nIt holds 十六 pots.\n".encode()


def test_a_picture_shows_behind_the_login_and_its_script_never_runs(tab, server):
    script = "<script>document.documentElement.id = 'ran'</script>"
    put(server.root, "pics/sign.svg", f'<svg xmlns="http://www.w3.org/2000/svg" width="40" height="9">{script}</svg>')
    put(server.root, "Sign.md", "![[sign.svg]]\n")
    assert tab.request.get("/ui/file?path=pics/sign.svg").status == 401
    log_in(tab, address="/ui/page?id=Sign")
    tab.wait_for_load_state()
    assert tab.locator(".truth img").evaluate("image => image.decode().then(() => image.naturalWidth)") == 40
    visitor = tab.context.new_page()  # The policy's complaint about the script is expected here.
    visitor.goto("/ui/file?path=pics/sign.svg")
    assert (visitor.locator("svg").count(), visitor.locator("#ran").count()) == (1, 0)


def test_forms_that_take_a_date_send_the_readers_zone(browser, server):
    with browser.new_context(base_url=server.base, timezone_id="Asia/Shanghai") as context:
        log_in(tab := context.new_page())
        tab.wait_for_load_state()
        tab.get_by_label("Since").fill("yesterday")
        tab.get_by_role("button", name="Filter").click()
        tab.wait_for_url(re.compile("zone=Asia%2FShanghai"))
        assert tab.locator(".change").count()


def test_reading_a_diff_and_undoing_it_on_a_phone(tab, server):
    tab.set_viewport_size({"width": 360, "height": 740})
    log_in(tab, address="/ui?author=claude-code")
    change = tab.locator(".change").first
    assert change.locator("del").all_inner_texts() == ["nine", "Thursday"]
    assert change.locator("ins").all_inner_texts() == ["seven", "Friday morning"]
    assert tab.evaluate("document.documentElement.scrollWidth") == 360

    with unchanged(server.root):
        change.get_by_role("link", name="Undo").click()
        heading(tab, "Undo this change?")
        assert "Thursday" in tab.locator("ins").all_inner_texts()
    tab.get_by_role("button", name="Undo 1 change").click()
    assert "undone" in tab.get_by_role("status").inner_text()
    assert "about nine hours" in (server.root / "entities/gas-kiln.md").read_text(encoding="utf-8")
    assert git(server.root, "log", "-1", "--format=%an") == "web"
    assert tab.locator(".change.undone .agent").all_inner_texts() == ["claude-code"]


def test_a_read_key_sees_no_buttons(tab):
    controls = "main form[method=post], main [href^='/ui/undo'], main [action='/ui/undo']"
    for key in (WRITER, READER):
        tab.context.clear_cookies()
        log_in(tab, key)
        for address in ("/ui?author=codex", "/ui/drafts", "/ui/diagnostics", "/ui/page?id=Celadon"):
            tab.goto(address)
            assert bool(tab.locator(controls).count()) == (key == WRITER), address


def test_markup_stays_text(tab, server):
    # Git keeps no angle brackets in an author's name, so quotes and entities are what an agent's name can carry.
    agent = 'a" class="leak" x=\'&lt;b&gt;'
    headers = {"X-API-Key": WRITER, "X-Agent-Name": agent}
    body = f"Body {MARKUP} [run](javascript:alert(1)) ![pixel]({server.base}/health) [[Celadon|label {MARKUP}]]"
    arguments = {"name": f"Title {MARKUP}", "aliases": [f"Alias {MARKUP}"], "content": body, "description": MARKUP}
    made = server.call("wiki_create", headers, type="concept", **arguments)
    path = made["result"]["page_path"]
    put(server.root, "Script.md", "<script>alert(1)</script>\n")

    log_in(tab)
    assert tab.locator(".agent").first.inner_text() == agent
    tab.get_by_role("searchbox").fill(MARKUP)
    tab.get_by_text(f"“{MARKUP}”").wait_for()
    assert tab.title() == f"{MARKUP} · Wiki KB"
    assert tab.locator(".leak, main img").count() == 0

    expected = {
        "/ui": [agent, f"Title {MARKUP}"],
        f"/ui/undo?commit={made['commit']}": [agent, "Alias <img"],
        "/ui/drafts": [f"Title {MARKUP}"],
        "/ui/entities": [f"Title {MARKUP}", MARKUP.lower()],
        "/ui/page?id=Celadon": [f"Title {MARKUP}"],
        "/ui/page?id=Script": ["<script>alert(1)</script>"],
        f"/ui/page?id={path}": [f"Title {MARKUP}", f"Alias {MARKUP}", "Body <img", "[run](javascript:alert(1))"],
    }
    for address, texts in expected.items():
        tab.goto(address)
        shown = tab.locator("main").inner_text()
        assert [text for text in texts if text not in shown] == [], address
        assert tab.locator(".leak, main img, main script, [href^='javascript' i]").count() == 0, address
    assert tab.get_by_role("link", name="Image: pixel").get_attribute("href") == f"{server.base}/health"


def test_a_dropped_document_is_imported(tab):
    log_in(tab, address="/ui/sources")
    tab.wait_for_load_state()
    tab.evaluate("""() => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File(["Preheat for an hour."], "Burner manual.txt"));
        dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }""")
    tab.get_by_text("Imported 1").wait_for()
    tab.get_by_role("link", name="Burner manual").wait_for()
