"""Agents that build and read the tree. Only `pool` and the runners need the extra `agents`, so import those late."""

from importlib.util import find_spec

from wiki_kb.errors import InvalidInputError
from wiki_kb.extras import how_to_install

_LIBRARIES = ("pydantic_ai", "openai", "anthropic")


def require_extra() -> None:
    if not all(map(find_spec, _LIBRARIES)):
        raise InvalidInputError(
            f"The built-in agents are not installed. {how_to_install('agents')}. "
            "They also need a language model, of your own or a provider's."
        )
