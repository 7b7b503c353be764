"""Text that is out to break a page."""

from hypothesis import strategies as st

PIECES = [
    *("\n", "\n", "\n\n", "\r\n", "\r", " ", "  ", "    ", "\t", "\u2028", "\x85", "\x0c", "\ufeff", "\u3000"),
    *("# ", "## ", "### ", "---", "\n---\n", "...", "===", "```", "\n```\n", "~~~", "`", "> ", "- ", "1. ", "|", "\\"),
    *("\n## Timeline\n", "## Timeline- **2020-01-01** | x", "\n## Key Facts\n", "\n## 时间线\n", "\n## Relations\n"),
    *(
        "\n- **2020-01-01** | fake",
        "[Source: fake]",
        "[[",
        "]]",
        "[[Kiln]]",
        "\nstatus: active\n",
        ": ",
        " #",
        "'",
        '"',
    ),
    *("<!--", "\n<!--\n", "-->", "%%", "\n%%\n", "\n$$\n", "\n<div>\n", "</div>"),
    *("&a", "*a", "{", "}", "[", "]", ",", "null", "no", "007", "../", "--all", "%s", "窑", "é", "🔥", "word", "Other"),
]
characters = st.characters(codec="utf-8", exclude_characters="\0")
hostile = st.lists(st.sampled_from(PIECES) | st.text(characters, max_size=3), max_size=12).map("".join)
