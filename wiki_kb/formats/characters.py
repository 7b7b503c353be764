"""Kinds of character that several parts treat alike."""

import re

# Chinese, Japanese and Korean, which put no spaces between words, as the inside of a character class.
CJK = "\u1100-\u11ff\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
# Thai, Lao, Burmese and Khmer, which do not either, less their digits and punctuation.
SOUTHEAST_ASIAN = "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ecd\u0edc-\u0edf\u1000-\u103f\u1050-\u108f\u1780-\u17d3"
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def for_terminal(text: str) -> str:
    """Text from a page or a model must not send commands to the terminal that shows it."""
    return _CONTROL.sub("\ufffd", text)
