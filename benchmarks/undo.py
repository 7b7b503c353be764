"""How the cost of taking one agent back grows with its number of events, each between two of another agent's."""

import tempfile
import time
from pathlib import Path

from wiki_kb import Wiki


def seconds_to_undo(events: int) -> float:
    """The least CPU time, of this process, in five previews."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        with Wiki(root, author="good") as good, Wiki(root, author="rogue") as rogue:
            good.call("wiki_create", name="Kiln", type="entity", description="The studio's large kiln")
            for number in range(events):
                for agent in (rogue, good):
                    agent.call(
                        "wiki_append_timeline", page_id="kiln", event=f"Firing {number} of {id(agent)} went well"
                    )
            times = []
            for _ in range(5):
                start = time.process_time()
                result = good.call("wiki_undo", author="rogue", since="1h", dry_run=True)["result"]
                times.append(time.process_time() - start)
                assert result["count"] == events
            return min(times)


if __name__ == "__main__":
    few, many = seconds_to_undo(20), seconds_to_undo(200)
    print(f"20 events: {few * 1000:.0f} ms; 200 events: {many * 1000:.0f} ms; ratio {many / few:.1f}")
