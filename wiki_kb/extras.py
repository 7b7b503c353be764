"""The optional parts, which need libraries of their own."""


def how_to_install(extra: str) -> str:
    """Always from the clone: the name wiki-kb on a package index is not ours."""
    return f"In the clone, put WIKI_EXTRAS={extra} before `python3 run.py`, or run: pip install '.[{extra}]'"
