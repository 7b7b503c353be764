from datetime import date

import pytest

from wiki_kb.formats.note_facts import due_date


@pytest.mark.parametrize("due", ["due date: 2027-01-15", "due **2027-01-15**", "**Due:** 15 Jan 2027"])
def test_a_due_date_may_be_labelled_or_bold(due):
    assert due_date(f"Order clay, {due}") == date(2027, 1, 15)
