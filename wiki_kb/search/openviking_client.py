"""The few calls that we make to an OpenViking server. Whatever it answers is checked before it is believed."""

import json
import threading
from concurrent.futures import Future
from functools import cached_property
from typing import TYPE_CHECKING, Any

from wiki_kb import limits
from wiki_kb.errors import WikiError
from wiki_kb.settings import Settings

if TYPE_CHECKING:
    import httpx2

SEARCH_SECONDS = 1.5
_WRITE_SECONDS = 120.0
_CONNECT_SECONDS = 5.0
_REPLY_BYTES = 4 * limits.MIB
_HINTS = {
    # It refuses a field or a route that it does not know.
    **dict.fromkeys((400, 404, 405, 422), "; Wiki KB needs OpenViking 0.5.2 or later"),
    401: "; check OPENVIKING_API_KEY",
    403: "; in api_key mode, OPENVIKING_API_KEY must be a user's key and not the root key",
}


class OpenVikingError(WikiError):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(f"OpenViking {message}")
        self.reason = message
        self.status = status


def endpoint_of(settings: Settings) -> str:
    """Empty where OpenViking is not configured."""
    host = settings.openviking_host
    by_parts = f"http://{f'[{host}]' if ':' in host else host}:{settings.openviking_port}" if host else ""
    return (settings.openviking_endpoint or by_parts).rstrip("/")


class Client:
    def __init__(self, settings: Settings) -> None:
        self._endpoint = endpoint_of(settings)
        # The mode api_key reads the key alone, and the mode trusted all three.
        headers = {
            "X-API-Key": settings.openviking_api_key.get_secret_value(),
            "X-OpenViking-Account": settings.openviking_account,
            "X-OpenViking-User": settings.openviking_user,
        }
        self._headers = {name: value for name, value in headers.items() if value}

    def close(self) -> None:
        if "_http" in self.__dict__:
            self._http.close()

    def find(self, folder: str, query: str, count: int) -> dict[str, float]:
        """The cosines of the nearest files, by name. It returns in time even if the reply comes a byte at a time."""
        reply: Future[Any] = Future()

        def ask() -> None:
            # Its own threshold could filter out every hit, which would look as if it had lost the pages.
            body = {"query": query, "target_uri": folder, "level": 2, "limit": count, "score_threshold": 0}
            try:
                reply.set_result(self._call("POST", "search/find", SEARCH_SECONDS, json=body))
            except Exception as error:
                reply.set_exception(error)

        threading.Thread(target=ask, name="wiki-kb-openviking-search", daemon=True).start()
        try:
            hits = [
                (hit["uri"].removeprefix(f"{folder}/"), hit["score"])
                for hit in reply.result(SEARCH_SECONDS)["resources"]
            ]
            # Its score is (1 + cosine) / 2.
            cosines = {name: 2 * float(score) - 1 for name, score in hits}
        except TimeoutError:
            raise OpenVikingError(f"did not answer within {SEARCH_SECONDS} seconds") from None
        except (TypeError, KeyError, AttributeError, ValueError, OverflowError):
            raise OpenVikingError("sent a reply that is not a list of hits") from None
        if not all(-1.01 <= cosine <= 1.01 for cosine in cosines.values()):
            raise OpenVikingError("sent scores outside 0 to 1")
        return cosines

    def make_folder(self, folder: str) -> bool:
        """Whether it was missing."""
        return self._call("POST", "fs/mkdir", _WRITE_SECONDS, tolerate=409, json={"uri": folder}) is not None

    def write(self, folder: str, files: dict[str, str]) -> None:
        """Returns once the files can be found."""
        operations = [{"uri": f"{folder}/{name}", "content": text, "mode": "upsert"} for name, text in files.items()]
        body = {"root_uri": folder, "operations": operations, "processing_mode": "vectors_only", "wait": True}
        result = self._call("POST", "content/batch-write", _WRITE_SECONDS, json=body)
        if not isinstance(result, dict) or result.get("vector_status") == "failed":
            raise OpenVikingError("did not embed the pages")

    def delete(self, uri: str, *, recursive: bool = False) -> None:
        self._call("DELETE", "fs", _WRITE_SECONDS, tolerate=404, params={"uri": uri, "recursive": recursive})

    @cached_property
    def _http(self) -> "httpx2.Client":
        import httpx2

        if not self._endpoint.startswith(("http://", "https://")):
            raise OpenVikingError("needs an OPENVIKING_ENDPOINT that starts with http:// or https://")
        if not all(value.isascii() and value.isprintable() for value in self._headers.values()):
            raise OpenVikingError("needs a key, an account and a user in plain ASCII")
        # No proxy and no redirect: the key and the pages go to the configured server alone.
        return httpx2.Client(base_url=f"{self._endpoint}/api/v1/", headers=self._headers, trust_env=False)

    def _call(self, method: str, route: str, seconds: float, tolerate: int = 0, **request: Any) -> Any:
        import httpx2

        content = bytearray()
        timeout = httpx2.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS))
        try:
            with self._http.stream(method, route, timeout=timeout, **request) as response:
                for part in response.iter_bytes():
                    content += part
                    if len(content) > _REPLY_BYTES:
                        raise OpenVikingError("sent a reply that is far too long")
        except httpx2.TimeoutException:
            raise OpenVikingError(f"did not answer within {seconds} seconds") from None
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            raise OpenVikingError(f"cannot be reached ({str(error)[:100] or type(error).__name__})") from None
        if (status := response.status_code) == tolerate:
            return None
        try:
            reply = json.loads(content)
        except (ValueError, RecursionError):
            reply = None
        if status != 200:
            said = reply.get("error") if isinstance(reply, dict) else None
            detail = f" ({str(said.get('message'))[:150]})" if isinstance(said, dict) else ""
            raise OpenVikingError(f"answered HTTP {status}{detail}{_HINTS.get(status, '')}", status)
        if not isinstance(reply, dict) or reply.get("status") != "ok":
            raise OpenVikingError("sent a reply that is not one of its own")
        return reply.get("result")
