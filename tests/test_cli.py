import json

import pytest
from support import cli, git


def test_a_person_writes_reads_and_undoes(root):
    def run(*arguments, **options):
        done = cli(*arguments, env={"WIKI_ROOT": str(root)}, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    person = {"name": "店主", "type": "person", "description": "Runs the \x1b[2Jpottery"}
    assert (
        json.loads(run("call", "wiki_create", "-", input=json.dumps(person)))["result"]["page_path"] == "people/店主.md"
    )
    assert git(root, "log", "-1", "--format=%an") == "cli"
    assert run("search", "runs", "the").startswith("店主  (people/店主.md)\n")
    assert run("get", "店主", "--section", "summary") == "Runs the \ufffd[2Jpottery\n"
    assert json.loads(run("get", "店主", "--json"))["result"]["title"] == "店主"
    assert run("log").endswith("  cli  create: people/店主.md\n")
    assert run("undo").startswith("Undid 1:")
    assert [item["undone"] for item in json.loads(run("log", "--json"))["result"]] == [False, True]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["wiki_get", "{"], "not valid JSON"), (["wiki_get", "[]"], "JSON object"), (["wiki_gte"], "Did you mean")],
)
def test_a_mistyped_call_explains_and_creates_nothing(root, arguments, message):
    done = cli("call", *arguments, "--root", root)
    assert done.returncode == 1 and message in done.stderr and "Traceback" not in done.stderr
    assert not root.exists()
