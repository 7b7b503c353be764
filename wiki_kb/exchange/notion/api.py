"""Notion's HTTP API: pacing, retries and paging."""

from collections.abc import Callable, Iterator
from time import monotonic, sleep
from typing import Any

import httpx2

from wiki_kb.errors import InvalidInputError, WikiError

Json = dict[str, Any]
URL = "https://api.notion.com/v1"
VERSION = "2026-03-11"
# All that a free workspace with several members may ever create. The API does not say which plan one has.
FREE_BLOCKS = 1_000
_SECONDS_BETWEEN_REQUESTS = 1 / 3
_ATTEMPTS = 6
# After these the request has had no effect, so even one that adds something can be sent again.
_NOT_CARRIED_OUT = (429, 529)
# A conflict passes too, but may come after part of the request has been saved.
_CONFLICT = 409


class NotionError(WikiError):
    """Notion refused one request."""

    code = "notion"


class NotionUnavailableError(WikiError):
    """No further request would fare better."""

    code = "notion_unavailable"


class Notion:
    def __init__(self, key: str, say: Callable[[str], None]) -> None:
        if not (key.isascii() and key.isprintable() and key):
            raise InvalidInputError("Set NOTION_API_KEY to the secret of a Notion integration.")
        headers = {"Authorization": f"Bearer {key}", "Notion-Version": VERSION}
        self._http = httpx2.Client(base_url=URL, headers=headers, timeout=90)
        self._say = say
        self._next_request = 0.0

    def close(self) -> None:
        self._http.close()

    def send(self, method: str, path: str, body: Json | None = None, *, adds: bool = False) -> Json:
        """A request that `adds` is not repeated after an unclear failure, since it might then add twice."""
        for attempt in range(1, _ATTEMPTS + 1):
            sleep(max(self._next_request - monotonic(), 0))
            self._next_request = monotonic() + _SECONDS_BETWEEN_REQUESTS
            try:
                reply = self._http.request(method, path, json=body)
                if reply.is_success:
                    return dict(reply.json())
                status, problem, wait = reply.status_code, _problem(reply), reply.headers.get("Retry-After", "")
            except (httpx2.RequestError, ValueError) as error:
                status, problem, wait = 503, f"Notion gave no usable answer ({type(error).__name__})", ""
            if status == 401:
                raise NotionUnavailableError(f"{problem}. Check NOTION_API_KEY.")
            if status == 403 and adds:
                raise NotionUnavailableError(
                    f"{problem}. The sync has stopped, since nothing more can be added. Either the integration may not "
                    f"insert content, or this is a free workspace with several members that has used its "
                    f"{FREE_BLOCKS:,} blocks. Mend that and run the command again: it goes on from here."
                )
            if status not in _NOT_CARRIED_OUT and (adds or (status < 500 and status != _CONFLICT)):
                raise NotionError(problem)
            if attempt < _ATTEMPTS:
                seconds = int(wait) if wait.isdecimal() else 2 ** (attempt - 1)
                self._say(f"{problem}. Trying again in {seconds} s.")
                sleep(seconds)
        raise NotionUnavailableError(f"{problem}. Run the command again later: it goes on from here.")

    def children(self, block: str) -> Iterator[Json]:
        cursor = None
        while True:
            query = httpx2.QueryParams({"page_size": 100, **({"start_cursor": cursor} if cursor else {})})
            reply = self.send("GET", f"/blocks/{block}/children?{query}")
            yield from reply["results"]
            if not (cursor := reply["has_more"] and reply["next_cursor"]):
                return

    def rows(self, source: str) -> list[Json]:
        """Every row, oldest first. Notion ends a query at 10,000 rows, so the next starts where that one stopped."""
        rows: dict[str, Json] = {}
        query: Json = {"page_size": 100, "sorts": [{"timestamp": "created_time", "direction": "ascending"}]}
        known = 0
        while True:
            reply = self.send("POST", f"/data_sources/{source}/query", query)
            rows.update((row["id"], row) for row in reply["results"])
            if reply["has_more"]:
                query["start_cursor"] = reply["next_cursor"]
                continue
            if (reply.get("request_status") or {}).get("type") != "incomplete":
                return list(rows.values())
            if len(rows) == known:
                raise NotionError("Notion will not list the whole database, so a sync could duplicate rows")
            known, latest = len(rows), max(row["created_time"] for row in rows.values())
            query.pop("start_cursor", None)
            query["filter"] = {"timestamp": "created_time", "created_time": {"on_or_after": latest}}


def _problem(reply: httpx2.Response) -> str:
    try:
        message = str(reply.json()["message"])
    except (ValueError, KeyError, TypeError):
        message = reply.reason_phrase
    return f"Notion answered {reply.status_code}: {' '.join(message.split())[:300].rstrip('.')}"
