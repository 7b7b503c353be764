"""Writing entries, and looking at their folders."""

from collections import Counter
from datetime import date, timedelta

from support import files, put

LONG = "the worker pool stalls whenever a slow client keeps its socket open past the deadline during deploys at night"


def entry(**fields):
    return "\n\n".join(f"## {name}\n{value}" for name, value in fields.items())


def stored(root, path, days_old=0, **fields):
    created = date.today() - timedelta(days_old)
    put(root, f"knowledge/{path}.md", f"---\nkind: entry\ncreated: {created}\n---\n\n{entry(**fields)}\n")


def fill(root, count=50, areas=5):
    for number in range(count):
        stored(root, f"c/git/n{number}", tool="git", area=f"Area {number % areas}", title=f"n{number}")


def folder_sizes(root):
    return Counter(path.rpartition("/")[0] for path in files(root) if path.startswith("knowledge/"))
