"""The JSON reply to a request that is refused."""

from http import HTTPStatus

from starlette.responses import JSONResponse


def refuse(status: int, message: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"error": HTTPStatus(status).phrase, "message": message}, status, headers)
