"""What a hit shows: the part of the page that matched, and why it is listed."""

from wiki_kb.formats.link_syntax import links_in
from wiki_kb.formats.names import one_line
from wiki_kb.search.analysis import is_unspaced, plain
from wiki_kb.search.passages import SENTENCE_END, Field
from wiki_kb.search.pool import Candidate

_SNIPPET_CHARS = 240
_RECORD_CHARS = 400
_LEAD_CHARS = 60
_WORDS_NAMED = 5


def whole_record(page: Candidate) -> str:
    """An entry's problem is in one field and its fix in another, so it is of use only as a whole."""
    body = (passage for passage in page.passages if passage.text and 0 < passage.field < Field.PROPERTIES)
    return "\n".join(f"{passage.heading}: {passage.text}" if passage.heading else passage.text for passage in body)


def shown_position(page: Candidate) -> int:
    """Asked for by its name alone, a page shows its opening, for which this is 0."""
    is_name = page.matched == page.pool.query.terms and not page.beyond_name(page.matched) and not page.singled_out
    return 0 if is_name and not page.pool.timeframe.dated_only else page.best_position


def event_line(page: Candidate, position: int) -> str:
    return _window(f"{page.passages[position].date} {page.passages[position].text}", 0)


def snippet(page: Candidate) -> str:
    query = page.pool.query
    if page.kind == "entry" and len(record := whole_record(page)) <= _RECORD_CHARS:
        return one_line(record.replace("\n", "; "))
    if not (position := shown_position(page)):
        return _window(next((passage.text for passage in page.passages[1:] if passage.text), page.title), 0)
    passage = page.passage(position)
    text = passage.text
    if passage.field == Field.TIMELINE:
        text = " ".join(filter(None, [passage.date, text, passage.source and f"[Source: {passage.source}]"]))
    if len(text) <= _SNIPPET_CHARS:
        return one_line(text)
    typed = [plain(part) for part in (query.literal, *query.phrases) if part]
    sentences = [one_line(sentence) for sentence in SENTENCE_END.split(text) if sentence.strip()]

    roots = [(term.root, term.weight) for term in page.matched]

    def fit(sentence: str) -> tuple[bool, float]:
        folded = plain(sentence)
        return any(part in folded for part in typed), sum([weight for root, weight in roots if root in folded])

    best = max(sentences, key=fit)
    text = " ".join(sentences)
    start = text.find(best)
    if len(best) > _SNIPPET_CHARS:
        rarest = sorted(page.matched, key=lambda term: -term.weight)
        wanted = [*typed, *(term.root for term in rarest)]
        offsets = (plain(best).find(part) for part in wanted)
        start += max(next((offset for offset in offsets if offset >= 0), 0) - _LEAD_CHARS, 0)
    return _window(text, start)


def _window(text: str, start: int) -> str:
    text = one_line(text)
    if start and text[start - 1] != " " and (space := text.find(" ", start, start + 20)) >= 0:
        start = space + 1
    start = cut_outside_links(text, start)
    end = start + _SNIPPET_CHARS
    if end < len(text) and (space := text.rfind(" ", end - 20, end + 1)) >= 0:
        end = space
    # Part of a link that fills the whole window is better than nothing.
    shown = text[start : cut_outside_links(text, end)].rstrip() or text[start:end]
    return ("…" if start else "") + shown + ("…" if end < len(text) else "")


def cut_outside_links(text: str, at: int) -> int:
    """Where to cut `text`: at `at`, or at the start of the link that a cut there would split."""
    return next((link.opening for link in links_in(text) if link.opening < at < link.closing), at)


def why(page: Candidate) -> str:
    query = page.pool.query
    words: list[str] = []
    for term in page.matched:
        # Pairs of CJK characters that overlap in the query are shown as the one word that they make.
        if (
            words
            and is_unspaced(term.word)
            and words[-1][:-1] + term.word in query.text
            and words[-1][-1] == term.word[0]
        ):
            words[-1] += term.word[1:]
        else:
            words.append(term.word if term.word == term.typed else f"{term.word} (for {term.typed})")
    if len(words) > _WORDS_NAMED:
        words[_WORDS_NAMED:] = [f"and {len(words) - _WORDS_NAMED} more"]
    is_obvious = not words or any(reason.startswith("exact") for reason in page.reasons)
    return "; ".join([*([] if is_obvious else [f"has {', '.join(words)}"]), *(reason[:120] for reason in page.reasons)])
