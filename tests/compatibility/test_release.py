"""A program written against a release keeps working: what the release offered may grow, and nothing else."""

import json
import os
from pathlib import Path

import pytest
from fake_model import models_fixture  # noqa: F401
from release_surface import missing, surface

RELEASED = Path(__file__).with_name("release.json")


def test_all_that_was_released_is_still_offered(models, root):
    models.add(["Done."])
    current = surface(root)
    released = json.loads(RELEASED.read_bytes())
    assert missing(released, current) == []
    tools = {key.split()[1] for key in released if key.startswith("tool ")}
    assert [tool for tool in tools if f"reply {tool}: dict" not in released] == []
    if os.environ.get("PIN_RELEASE"):  # At a release, which adds what has been built since the last.
        RELEASED.write_bytes(json.dumps(current, ensure_ascii=False, indent=0).encode() + b"\n")


BEFORE = {"tool a": "read", "tool a limit": "integer 10", "reply a.result.path: str": "returned"}


@pytest.mark.parametrize(
    ("now", "breaks"),
    [
        (BEFORE | {"tool a sort": "string ''", "tool b": "read", "tool b name": "string required"}, False),
        (BEFORE | {"tool a limit": "integer 20"}, True),
        (BEFORE | {"tool a sort": "string required"}, True),
        ({"tool a": "read", "tool a limit": "integer 10", "reply a.result.path: list": "returned"}, True),
    ],
)
def test_growth_passes_and_any_other_change_fails(now, breaks):
    assert bool(missing(BEFORE, now)) == breaks
