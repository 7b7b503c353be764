"""The brief as plain text, for a hook that has only curl."""

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from wiki_kb.catalog import offered
from wiki_kb.errors import InvalidInputError, NotFoundError, WikiError
from wiki_kb.server.worker import Worker, logged

_STATUS = {InvalidInputError: 400, NotFoundError: 404}


class BriefEndpoint:
    def __init__(self, worker: Worker, profile: str) -> None:
        self._worker = worker
        self._profile = profile

    async def get(self, request: Request) -> Response:
        tools = offered(self._profile, may_write=request.auth.may_write)
        caller = tools.caller(request.auth.name or request.headers.get("user-agent", ""))
        try:
            with logged("wiki_brief", caller.name):
                tool, arguments = tools.require("wiki_brief"), dict(request.query_params)
                reply = await self._worker.run(lambda: tool.call(self._worker.store, caller, arguments))
        except WikiError as error:
            return PlainTextResponse(f"{error.worded(caller.wording)}\n", _STATUS.get(type(error), 503))
        return PlainTextResponse(f"{reply['result']}\n", headers={"Cache-Control": "no-store"})
