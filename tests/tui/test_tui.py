"""The workbench, driven by Textual's pilot."""

import asyncio
import json
import time
from contextlib import closing

import pytest
from fake_model import KEY, call, facet, held, models_fixture  # noqa: F401
from made_up_secrets import TOKEN
from support import put
from textual import events

from wiki_kb.core.store import Store
from wiki_kb.settings import load_settings
from wiki_kb.tui.app import Workbench


class Driver:
    def __init__(self, pilot):
        self.app = pilot.app
        self.press = pilot.press

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def see(self, *texts):
        await self.until(lambda: all(text in self.screen for text in texts))

    async def until(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, self.screen
            await asyncio.sleep(0.05)

    def paste(self, text):
        self.app.post_message(events.Paste(text))

    def burst(self, *keys):
        """Keys that arrive together, as an input method sends them."""
        for key in keys:
            self.app.post_message(events.Key(key, key if len(key) == 1 else None))


@pytest.fixture
def drive(root, monkeypatch):
    monkeypatch.setattr("textual.constants.TEXTUAL_ANIMATIONS", "none")

    def run(scenario, size=(80, 24)):
        async def main(store):
            async with Workbench(store).run_test(size=size) as pilot:
                await scenario(Driver(pilot))

        with closing(Store(load_settings(root=root))) as store:
            asyncio.run(main(store))

    return run


def test_with_no_provider_it_browses_follows_hand_edits_and_fixes(drive, wiki, root):
    for tool, arguments in facet("窑 · [b]温度", "[red]很热[/] \x1b[2J") + facet("Loom · Width", mount=False):
        wiki.wiki.call(tool, **arguments)

    async def scenario(user):
        await user.see("Press S to add one", "Diagnostics (1)", "> Mount it")
        await user.press("j", "l", "j")
        await user.see("└ 窑 · [b]温度", "[red]很热[/] \ufffd[2J", "@ 窑  What 窑 is.")
        put(root, "tree.md", "- 釉料\n" + (root / "tree.md").read_text(encoding="utf-8"))
        await user.see("釉料", "Diagnostics (2)")
        assert user.app.query_one("#tree").selected.title == "窑 · [b]温度"
        await user.press("3")
        await user.see("knowledge.orphan", "kms_link_orphans")
        await user.press("f")
        await user.see("Diagnostics (1)")
        theme = user.app.theme
        await user.press("t", "question_mark")
        await user.see("Next theme")
        assert user.app.theme != theme

    drive(scenario)
    assert wiki.kms_search_subtree(path="/", keyword="Loom")["count"] == 1


def test_advice_to_read_a_page_is_not_reported_as_a_fix(drive, wiki, root):
    put(root, "Kiln.md", f"---\ntoken: {TOKEN}\n---\nHot\n")

    async def scenario(user):
        await user.see("Diagnostics (1)")
        await user.press("3", "f")
        await user.until(lambda: user.app._notifications)
        assert ["by hand" in each.message for each in user.app._notifications] == [True]

    drive(scenario)


def test_three_agents_work_at_once_and_stopping_one_cancels_its_job(drive, models, wiki):
    subtasks = [{"staging_title": title, "content": title, "target_parent": "/"} for title in ("釉料", "陶土")]
    model = models.add(
        {
            "two\nlines": [held("A long report.\n" * 60 + "Composed.")],
            "多热": [held("不知道。")],
            "分派": [call("kms_parallel_dispatch", subtasks=subtasks), "Dispatched."],
            "釉料": [facet("釉 · 成分"), "Done."],
            "陶土": [held()],
        }
    )

    async def scenario(user):
        await user.press("i")
        user.paste("two\nlines")
        await user.see("lines")
        await user.press("enter")
        for message in ("多热", "分派"):
            await user.press("tab")
            user.burst(*message, "enter")
            await user.see(f"> {message}")
        await user.see("Compose*  Retrieval*  Parallel*", "釉料: merged into /", "陶土: running", "50%")
        await user.press("escape", "x")
        await user.see("Stopped.", "陶土: cancelled", "Compose*  Retrieval*  Parallel ")
        model.released.set()
        await user.press("tab")
        await user.see("Composed.")
        await user.press("tab")
        await user.see("> 多热", "不知道。")

    drive(scenario, (140, 40))
    assert [child["title"] for child in wiki.kms_local()["children"]] == ["釉 · 成分"]


def test_the_settings_dialog_adds_orders_and_deletes(drive, models):
    def saved():
        return json.loads(models.file.read_bytes())

    async def scenario(user):
        await user.press("S", "a", "enter")
        await user.see("base_url must be")
        for field, text in {"base_url": "http://127.0.0.1:1/v1", "api_key": KEY, "models": "big, small"}.items():
            user.app.screen.query_one(f"#{field}").value = text
        await user.press("家")
        await user.see("••••")
        assert KEY not in user.screen
        await user.press("enter", "tab", "J")
        await user.see("家 / small")
        assert [entry["model"] for entry in saved()["pool"]] == ["small", "big"]
        assert saved()["providers"][0]["api_key"] == KEY
        await user.press("escape")
        await user.until(lambda: "Press S" not in user.screen)
        await user.press("S", "d")
        assert saved()["providers"]
        await user.press("d")
        assert saved() == {"providers": [], "pool": []}

    drive(scenario)
