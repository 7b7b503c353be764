"""Calls chosen at random, for tests of what must hold after any of them."""

from contextlib import suppress

from wiki_kb import AmbiguousError, ConflictError, InvalidInputError, NotFoundError

REFUSALS = (AmbiguousError, ConflictError, InvalidInputError, NotFoundError)
NAMES = ["Kiln", "Clay", "Glaze", "窑", "Wheel", "Note"]


def random_call(wiki, random):
    one, other = random.sample(NAMES, 2)
    text = f"{random.choice(NAMES)} [[{other}]] {random.random()}"
    calls = [
        *[("wiki_create", {"name": one, "type": "entity", "description": text, "content": text * 3})] * 3,
        *[("wiki_append_timeline", {"page_id": one, "event": text})] * 2,
        ("wiki_update", {"page_id": one, "section": random.choice(["summary", "## More", "body"]), "content": text}),
        (
            "wiki_update",
            {"page_id": one, "section": random.choice(["facts", "tags"]), "content": text, "mode": "append"},
        ),
        ("wiki_review", {"page_id": one}),
        ("wiki_rename", {"page_id": one, "new_name": other, "type": random.choice(["concept", ""])}),
        ("wiki_delete", {"page_id": one}),
        ("entity_register", {"name": one, "type": "entity", "aliases": [f"{other} two"]}),
        ("entity_merge", {"id1": one, "id2": other}),
        ("wiki_undo", {}),
    ]
    tool, arguments = random.choice(calls)
    with suppress(*REFUSALS):
        wiki.wiki.call(tool, **arguments)
