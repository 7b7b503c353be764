"""Run the OpenViking tests against the real server, once in each auth mode.

    python benchmarks/real_openviking.py [--venv FOLDER] [further arguments for pytest]

OpenViking cannot share our environment, so it is installed into one of its own (about 900 MB). Its embeddings come
from all-MiniLM-L6-v2, served by this script. Everything listens on loopback.
"""

import argparse
import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx2

from wiki_kb.search.embedder import Embedder

PROJECT = Path(__file__).resolve().parent.parent
REQUIREMENT = "openviking==0.5.2"
MODEL, DIMENSIONS = "Xenova/all-MiniLM-L6-v2", 384
START_SECONDS = 300


def installed(venv: Path) -> Path:
    programs = venv / ("Scripts" if os.name == "nt" else "bin")
    if not any(programs.glob("openviking-server*")):
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        subprocess.run([programs / "python", "-m", "pip", "install", "--quiet", REQUIREMENT], check=True)
    return programs / "openviking-server"


@contextmanager
def embeddings(outage: Path) -> Iterator[str]:
    """An endpoint in OpenAI's style, which fails while the file `outage` exists."""
    embedder = Embedder(MODEL)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
            vectors = map(embedder.passage, [texts] if isinstance(texts, str) else texts)
            data = [{"object": "embedding", "index": n, "embedding": v.tolist()} for n, v in enumerate(vectors)]
            self.send_response(503 if outage.exists() else 200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"object": "list", "model": MODEL, "data": data}).encode())

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


@contextmanager
def openviking(program: Path, folder: Path, mode: str, root_key: str, embeddings_url: str) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    dense = {"provider": "openai", "api_base": embeddings_url, "api_key": "unused", "model": "minilm"}
    config = {
        "server": {"host": "127.0.0.1", "port": port, "root_api_key": root_key, "auth_mode": mode},
        "storage": {"workspace": str(folder / "data")},
        "embedding": {"dense": {**dense, "dimension": DIMENSIONS, "input": "text"}},
        # Higher than unrelated pages score, so that a search which left it in force would find nothing.
        "rerank": {"threshold": 0.6},
    }
    folder.mkdir()
    (folder / "ov.conf").write_text(json.dumps(config))
    url, log = f"http://127.0.0.1:{port}", folder / "server.log"
    env = {**os.environ, "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    with log.open("wb") as output:
        process = subprocess.Popen([program, "--config", "ov.conf"], cwd=folder, env=env, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + START_SECONDS
        while not is_up(url):
            if process.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"OpenViking did not start:\n{log.read_text(errors='replace')[-3000:]}")
            time.sleep(0.5)
        yield url
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(30)
        process.kill()


def is_up(url: str) -> bool:
    with suppress(httpx2.HTTPError):
        return httpx2.get(f"{url}/health", trust_env=False).is_success
    return False


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--venv", type=Path, default=PROJECT / "build" / "openviking", help="OpenViking's environment")
    arguments, for_pytest = parser.parse_known_args()
    program, root_key, failures = installed(arguments.venv.resolve()), secrets.token_hex(16), 0
    with tempfile.TemporaryDirectory() as scratch, embeddings(outage := Path(scratch, "outage")) as embeddings_url:
        for mode in ("api_key", "trusted"):
            with openviking(program, Path(scratch, mode), mode, root_key, embeddings_url) as url:
                print(f"OpenViking is up, in the mode {mode}.", flush=True)
                real = json.dumps({"url": url, "mode": mode, "root_key": root_key, "outage": str(outage)})
                command = [sys.executable, "-m", "pytest", "tests/search/test_openviking.py", *for_pytest]
                failures += subprocess.call(command, cwd=PROJECT, env={**os.environ, "REAL_OPENVIKING": real}) != 0
    return failures


if __name__ == "__main__":
    sys.exit(main())
