"""Messages are reworded for the command line, but the user's text in them is not."""

from wiki_kb.cli.common import for_person
from wiki_kb.next_steps import Wording

COMMIT = "0123456789" * 4


def test_an_argument_in_quoted_text_is_not_made_a_flag():
    wording = Wording(arguments={"limit": "--limit"})
    assert wording.phrase("The wiki's `limit` hides '`limit`'.") == "The wiki's --limit hides '`limit`'."


def test_a_commit_id_in_a_name_stays_whole():
    assert for_person(f"Commit {COMMIT} is gone, as is commit {COMMIT}.").count("0123456789") == 2
    message = f"Commit {COMMIT}.md:1: [[Commit {COMMIT} notes]] is not 'commit {COMMIT}'."
    assert for_person(message) == message
