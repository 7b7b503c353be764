"""Text that is shaped like a key, a token or a private key. Only shapes that prose and hashes never have are listed."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from wiki_kb.formats.splicing import spliced

# Plain letters, so that it means nothing in YAML, JSON, Markdown or a file's name.
REDACTED = "REDACTED"

# A key's lines may be indented, quoted, or joined by a literal \n as in JSON.
_BREAK = r"(?:[\s>]|\\[rn])"
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    rf"(?:(?>{_BREAK}+)(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{0,200}}+){{0,5}}"
    rf"(?>(?:(?>{_BREAK}*)[A-Za-z0-9+/=]{{16,}}+)+)"
    rf"(?:(?:(?>{_BREAK}+)[A-Za-z0-9+/=]{{1,15}}+){{0,2}}(?>{_BREAK}*)-----END [A-Z0-9 ]{{0,40}}-----)?"
)
# Each starts with a literal, which makes the search for it quick. Where there is a group, only that is secret.
_SHAPES = {
    "a private key": [_PRIVATE_KEY],
    "an API key": [r"sk-(?:ant|proj|svcacct|admin|or-v1)-[\w-]{32,}", r"sk-[A-Za-z0-9]{32,}(?![\w-])"],
    "an AWS key": [
        r"A[KS]IA[A-Z2-7]{16}\b",
        r"(?:aws_secret_access_key|AWS_SECRET_ACCESS_KEY)[\"' ]{0,3}[=:][\"' ]{0,3}([A-Za-z0-9+/]{40})\b",
    ],
    "a GitHub token": [r"gh[pousr]_[A-Za-z0-9]{36,}", r"github_pat_\w{60,}"],
    "a GitLab token": [r"glpat-[\w-]{20,}"],
    "a Google API key": [r"AIza[\w-]{35}(?![\w-])"],
    "a Slack token": [r"xox[abeprs]-\d{6,}-[A-Za-z0-9-]{16,}"],
    "a Stripe key": [r"sk_live_[A-Za-z0-9]{20,}", r"rk_live_[A-Za-z0-9]{20,}"],
    "an access token": [
        r"hf_[A-Za-z0-9]{34}\b",
        r"npm_[A-Za-z0-9]{36}\b",
        r"ntn_[A-Za-z0-9]{40,}",
        r"pypi-AgE[\w-]{50,}",
    ],
    "a signed token (JWT)": [r"eyJ(?:(?<![\w-]eyJ)|(?<=\\[nrt]eyJ))[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]{20,}"],
}
_PATTERNS = [(kind, re.compile(shape, re.ASCII)) for kind, shapes in _SHAPES.items() for shape in shapes]
_WITHIN_WORD = re.compile(r"(?<=[A-Za-z0-9])(?<!\\[nrt])(?<!%[0-9A-F]{2})")
_PLACEHOLDER = re.compile(r"EXAMPLE(?:KEY)?\Z|[xX]{8}|(?i:your[_-](?:\w{1,12}[_-])?(?:key|token))")
_FEWEST_CHARACTERS = 8


class Secret(NamedTuple):
    kind: str
    start: int
    end: int


def find_secrets(text: str) -> Iterator[Secret]:
    """In the order of the text, and never overlapping."""
    found = (
        Secret(kind, *match.span(pattern.groups))
        for kind, pattern in _PATTERNS
        for match in pattern.finditer(text)
        if (match[0][0] == "-" or not _WITHIN_WORD.match(text, match.start())) and _is_real(match[pattern.groups])
    )
    end = 0
    for secret in sorted(found, key=lambda secret: (secret.start, -secret.end)):
        if secret.start >= end:
            end = secret.end
            yield secret


def _is_real(value: str) -> bool:
    """Manuals show keys of the right shape, filled with one letter or with words that say what goes there."""
    return len(set(value[-20:])) >= _FEWEST_CHARACTERS and not _PLACEHOLDER.search(value[:100])


def redact(text: str) -> tuple[str, int]:
    """The text without its secrets, and how many there were."""
    secrets = list(find_secrets(text))
    return spliced(text, ((secret.start, secret.end, REDACTED) for secret in secrets)), len(secrets)
