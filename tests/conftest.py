import os

import pytest
from hypothesis import HealthCheck, settings
from support import Agent

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# The tests must see neither this machine's git settings nor a real wiki's.
for variable in list(os.environ):
    if variable.startswith(("GIT_", "WIKI_", "MCP_", "OPENVIKING_", "NOTION_")):
        del os.environ[variable]
os.environ.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")
# Nor its model providers.
os.environ["WIKI_PROVIDERS_FILE"] = os.path.join(os.path.dirname(__file__), "no-such-providers.json")
# The tests start the command a hundred times, and should not compile it each time.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.fixture(autouse=True)
def _away_from_any_env_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def root(tmp_path):
    return tmp_path / "wiki"


@pytest.fixture
def open_wiki(root):
    """Open the store, or another folder, after a test has prepared it."""
    agents = []

    def opener(folder=root, **options):
        agents.append(Agent(folder, **options))
        return agents[-1]

    yield opener
    for agent in agents:
        agent.close()


@pytest.fixture
def wiki(open_wiki):
    return open_wiki()
