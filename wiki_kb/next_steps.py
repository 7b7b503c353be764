"""Advice on which tool to call next, as data, so that each door can word it for its own callers."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

# A page's property may have an argument's name, and is told apart by its place: "`author` in a.md".
# What a message quotes is the user's own text. It is matched too, so that nothing in it passes for an argument.
_ARGUMENT = re.compile(r"""(?<![\w`])(?:'[^'\n]*'|"[^"\n]*")|`(\w+)`(?! in )""")


@dataclass(frozen=True)
class NextStep:
    """One sentence about one tool: "[condition,] call TOOL [purpose]." No other part of it may name a tool."""

    tool: str
    purpose: str = ""
    condition: str = ""
    # Stands in place of "call", as in "Find pages with".
    lead: str = ""


@dataclass(frozen=True)
class Wording:
    """How a door names tools and their arguments. A step whose tool has no name there is left out."""

    # None where every tool goes by its own name.
    names: Mapping[str, str] | None = None
    verb: str = "call"
    # Those that go by another name there, such as a flag.
    arguments: Mapping[str, str] = field(default_factory=dict)

    def phrase(self, message: str, *steps: NextStep) -> str:
        message = _ARGUMENT.sub(lambda found: self.arguments.get(found[1], found[0]), message)
        return " ".join(filter(None, [message, *map(self._sentence, steps)]))

    def _sentence(self, step: NextStep) -> str:
        if not (name := step.tool if self.names is None else self.names.get(step.tool)):
            return ""
        lead = step.lead or (f"{step.condition}, {self.verb}" if step.condition else self.verb.capitalize())
        return " ".join(filter(None, [lead, name, step.purpose])) + "."
