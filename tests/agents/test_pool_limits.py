"""The model pool at a provider's limits: Retry-After, and a reply that runs out of tokens."""

import asyncio
import time
from contextlib import closing
from types import SimpleNamespace

import pytest
from fake_model import PROTOCOLS, CutOff, Raw, call, facet, models_fixture  # noqa: F401
from support import unchanged

from wiki_kb.agents import pool
from wiki_kb.agents.conversation import Conversation
from wiki_kb.agents.providers import require_providers
from wiki_kb.agents.roles import COMPOSE
from wiki_kb.core.store import Store
from wiki_kb.errors import WikiError
from wiki_kb.settings import load_settings


def answer(root):
    with closing(Store(load_settings(root=root))) as store:
        sent = Conversation(store, COMPOSE).send("Kilns are hot.", require_providers(store.settings), lambda _: None)
        return asyncio.run(sent).text


@pytest.fixture
def waits(monkeypatch):
    """The pool's clock moves only by its own pauses, which take no time."""
    seconds, start = [], int(time.monotonic())

    async def sleep(pause):
        seconds.append(pause)

    monkeypatch.setattr(pool, "asyncio", SimpleNamespace(sleep=sleep, to_thread=asyncio.to_thread))
    monkeypatch.setattr(pool, "time", SimpleNamespace(monotonic=lambda: start + sum(seconds)))
    monkeypatch.setattr(pool, "PAUSES", (0, 2, 8))
    return seconds


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_model_is_not_asked_before_its_retry_after(models, root, waits, protocol):
    replies = iter([Raw(429, retry_after="45"), "Done."])
    models.add([lambda _: next(replies)], protocol)
    broken = models.add([Raw(503)])
    assert answer(root) == "Done."
    assert (waits, len(broken.requests)) == ([2, 8, 35], 3)


def test_a_wait_of_hours_is_reported_and_not_sat_out(models, root, waits):
    spent = models.add([Raw(429, retry_after="7200")])
    with pytest.raises(WikiError, match="asks to wait 7,200 s"):
        answer(root)
    models.add([call("kms_local"), "Done."])
    assert (answer(root), waits, len(spent.requests)) == ("Done.", [], 2)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("turn", ["The kiln reaches", facet("Kiln · Heat", "It reaches")], ids=["answer", "calls"])
def test_a_reply_that_was_cut_off_is_neither_believed_nor_carried_out(models, wiki, root, protocol, turn):
    short = models.add([CutOff(turn)], protocol)
    with unchanged(root):
        with pytest.raises(WikiError, match="cut off at its token limit"):
            answer(root)
        models.add(["Done."])
        assert (answer(root), len(short.requests)) == ("Done.", 2)
