"""A local stand-in for Notion's API, which refuses whatever passes Notion's documented limits."""

import json
import re
import threading
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

KEY = "ntn_s3cret"
ENTITIES, CONCEPTS = "e" * 32, "c" * 32
PARENTS = ("paragraph", "bulleted_list_item", "numbered_list_item", "quote", "table")
LEAVES = ("heading_1", "heading_2", "heading_3", "heading_4", "code", "divider", "image", "table_row")


class RefusalError(Exception):
    pass


def require(condition, message, status=400):
    if not condition:
        raise RefusalError(status, message)


def plain(items):
    return "".join(item["text"]["content"] for item in items)


def checked_text(items):
    """Rich text as Notion stores it, with every default filled in."""
    require(len(items) <= 100, "rich text has more than 100 items")
    stored = []
    for item in items:
        content, link = item["text"]["content"], item["text"].get("link")
        require(len(content.encode("utf-16-le")) <= 4000, "text is longer than 2000")
        require(not link or (len(link["url"]) <= 2000 and re.match("https?://.|mailto:", link["url"])), "Invalid URL")
        styles = dict.fromkeys(("bold", "italic", "strikethrough", "underline", "code"), False)
        annotations = {**styles, "color": "default", **item.get("annotations", {})}
        stored.append({"type": "text", "text": {"content": content, "link": link}, "annotations": annotations})
    return stored


class FakeNotion:
    def __init__(self):
        self.schemas = {database: {"Name": "title"} for database in (ENTITIES, CONCEPTS)}
        self.pages, self.blocks, self.children = {}, {}, {}
        self.requests = []
        self.query_limit = 10_000
        # As in a free workspace: blocks ever made, deleted or not.
        self.block_limit = float("inf")
        # By the number of the request: (status, Retry-After, whether it is carried out all the same).
        self.faults = {}
        self._server = HTTPServer(("127.0.0.1", 0), _handler(self))
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    @property
    def writes(self):
        return [(method, path) for method, path in self.requests if method != "GET" and not path.endswith("/query")]

    def rows(self, database):
        return [page for page in self.pages.values() if page["database"] == database and not page["in_trash"]]

    def files(self, database=ENTITIES):
        return [plain(row["properties"].get("Wiki File", {}).get("rich_text", [])) for row in self.rows(database)]

    def row(self, path, database=ENTITIES):
        return self.rows(database)[self.files(database).index(path)]

    def walk(self, parent, depth=0):
        for block_id in self.children[parent]:
            yield depth, self.blocks[block_id]
            yield from self.walk(block_id, depth + 1)

    def outline(self, path):
        """Each block's depth, type and text."""
        found = [(depth, block["type"], block[block["type"]]) for depth, block in self.walk(self.row(path)["id"])]
        return [
            (depth, kind, "|".join(map(plain, content.get("cells", [content.get("rich_text", [])]))))
            for depth, kind, content in found
        ]

    def answer(self, method, path, query, body):
        match method, *path.split("/")[2:]:
            case "GET", "databases", database:
                require(database in self.schemas, "Could not find database", 404)
                return {"data_sources": [{"id": f"source-{database}"}]}
            case (("GET" | "PATCH"), "data_sources", source):
                schema = self.schemas[source.removeprefix("source-")]
                schema.update({name: next(iter(kind)) for name, kind in body.get("properties", {}).items()})
                return {"properties": {name: {"type": kind} for name, kind in schema.items()}}
            case "POST", "data_sources", source, "query":
                since = body.get("filter", {}).get("created_time", {}).get("on_or_after", "")
                rows = [row for row in self.rows(source.removeprefix("source-")) if row["created_time"] >= since]
                status = {"type": "incomplete" if len(rows) > self.query_limit else "complete"}
                return {**self._paged(rows[: self.query_limit], body), "request_status": status}
            case "POST", "pages":
                return self.add_row(body["parent"]["data_source_id"].removeprefix("source-"), body["properties"])
            case "PATCH", "pages", page_id:
                require(set(body) <= {"properties", "in_trash"}, "unknown field")
                page = self.pages[page_id]
                page["properties"].update(self._properties(page["database"], body.get("properties", {})))
                page["in_trash"] = body.get("in_trash", False)
                return page
            case "GET", "blocks", parent, "children":
                found = [
                    {**self.blocks[one], "has_children": bool(self.children[one])} for one in self.children[parent]
                ]
                return self._paged(found, query)
            case "PATCH", "blocks", parent, "children":
                return self._append(parent, body)
            case "DELETE", "blocks", block_id:
                siblings = self.children[self.blocks[block_id]["parent"]]
                require(block_id in siblings, "Can't edit a block that is in the trash")
                siblings.remove(block_id)
                return self.blocks[block_id]
        raise RefusalError(400, "Invalid request URL")

    def add_row(self, database, properties):
        page_id, minute = str(uuid.uuid4()), len(self.pages) // 2
        self.pages[page_id] = {
            "id": page_id,
            "url": f"https://notion.example/{page_id}",
            "created_time": f"2026-01-01T{minute // 60:02}:{minute % 60:02}:00.000Z",
            "database": database,
            "in_trash": False,
            "properties": self._properties(database, properties),
        }
        self.children[page_id] = []
        return self.pages[page_id]

    def _properties(self, database, properties):
        stored = {}
        for name, value in properties.items():
            ((kind, content),) = value.items()
            require(self.schemas[database].get(name) == kind, f"{name} is not a property that exists")
            options = {"multi_select": content, "select": [content]}.get(kind, [])
            require(len(options) <= 100, "more than 100 options")
            require(all(len(one["name"]) <= 100 and "," not in one["name"] for one in options), "invalid option")
            require(kind != "date" or not content or re.fullmatch(r"\d{4}-\d\d-\d\d", content["start"]), "bad date")
            stored[name] = {kind: checked_text(content) if kind in ("title", "rich_text") else content}
        return stored

    def _paged(self, items, options):
        size, start = int(options.get("page_size", 100)), int(options.get("start_cursor", 0))
        require(size <= 100, "page_size is more than 100")
        more = start + size < len(items)
        return {
            "results": items[start : start + size],
            "has_more": more,
            "next_cursor": str(start + size) if more else None,
        }

    def _append(self, parent, body):
        require(set(body) <= {"children", "position"}, "unknown field")
        require(self._count(body["children"]) <= 1000, "more than 1000 blocks")
        require(len(self.blocks) < self.block_limit, "This workspace has used all of its free blocks", 403)
        position, siblings = body.get("position", {"type": "end"}), self.children[parent]
        ends = {"start": 0, "end": len(siblings)}
        at = ends[position["type"]] if position["type"] in ends else siblings.index(position["after_block"]["id"]) + 1
        siblings[at:at] = made = [self.store_block(parent, block) for block in body["children"]]
        return {"results": [self.blocks[one] for one in made]}

    def _count(self, blocks, depth=0):
        require(len(blocks) <= 100, "more than 100 children")
        require(depth < 2 or not blocks, "more than two levels of nesting")
        for block in blocks:
            kind, content = block["type"], block[block["type"]]
            require(kind in PARENTS or (kind in LEAVES and "children" not in content), f"{kind} is not allowed here")
            require(kind != "table" or content.get("children"), "a table needs a row")
            require(content.get("language", "python") in ("python", "plain text"), "unknown language")
        return sum(1 + self._count(block[block["type"]].get("children", []), depth + 1) for block in blocks)

    def store_block(self, parent, block):
        block_id, kind = str(uuid.uuid4()), block["type"]
        content = {"color": "default", **block[kind]}
        children = content.pop("children", [])
        content.update({name: checked_text(content[name]) for name in ("rich_text", "caption") if name in content})
        if kind == "table_row":
            require(len(content["cells"]) == self.blocks[parent]["table"]["table_width"] <= 100, "wrong width")
            content["cells"] = list(map(checked_text, content["cells"]))
        self.blocks[block_id] = {"id": block_id, "parent": parent, "type": kind, kind: content}
        self.children[block_id] = [self.store_block(block_id, child) for child in children]
        return block_id


def _handler(notion):
    class Handler(BaseHTTPRequestHandler):
        def handle_any(self):
            data, address = self.rfile.read(int(self.headers.get("Content-Length", 0))), urlsplit(self.path)
            fault, wait, carried_out = notion.faults.get(len(notion.requests), (0, "", True))
            notion.requests.append((self.command, address.path))
            try:
                require(self.headers["Authorization"] == f"Bearer {KEY}", "API token is invalid.", 401)
                require(self.headers["Notion-Version"] == "2026-03-11", "missing version")
                require(len(data) <= 500_000, "the request is larger than 500 KB")
                require(carried_out, "Not now", fault)
                query = dict(parse_qsl(address.query))
                status, reply = 200, notion.answer(self.command, address.path, query, json.loads(data or "{}"))
                require(not fault, "Lost on the way back", fault)
            except RefusalError as refusal:
                status, reply = refusal.args[0], {"object": "error", "message": refusal.args[1]}
            self.send_response(status)
            if wait:
                self.send_header("Retry-After", wait)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        do_GET = do_POST = do_PATCH = do_DELETE = handle_any

        def log_message(self, *_):
            pass

    return Handler
