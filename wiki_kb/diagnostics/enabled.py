"""Which rules a caller means. Every rule always runs, and each process shows those that its settings enable."""

from wiki_kb.diagnostics.rule import RULES
from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.suggestions import did_you_mean, near_matches
from wiki_kb.settings import Settings


def codes_matching(name: str) -> list[str]:
    """The rule with this code, or all of a family such as `index`."""
    wanted = name.lower().removesuffix("*").removesuffix(".")
    if codes := [code for code in RULES if wanted in (code, code.partition(".")[0])]:
        return codes
    near = did_you_mean(near_matches(name, RULES)) or f" The rules are: {', '.join(RULES)}."
    raise InvalidInputError(f"There is no diagnostic rule {name!r}.{near}")


def enabled_codes(settings: Settings) -> set[str]:
    try:
        disabled = {code for name in settings.disabled_rules for code in codes_matching(name)}
    except InvalidInputError as error:
        raise InvalidInputError(f"WIKI_DISABLED_RULES is wrong. {error}") from None
    if not any(language.lower().partition("-")[0] == "zh" for language in settings.languages):
        disabled.add("entity.missing_zh_nomenclature")
    return RULES.keys() - disabled
