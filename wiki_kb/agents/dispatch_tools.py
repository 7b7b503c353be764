"""The two tools that hand work to sub-agents."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, Field

from wiki_kb import limits
from wiki_kb.agents.dispatch import Job
from wiki_kb.agents.jobs import JobFiles, JobReport
from wiki_kb.agents.staging import Part
from wiki_kb.core.call import Call
from wiki_kb.core.store import Store
from wiki_kb.errors import InvalidInputError
from wiki_kb.next_steps import NextStep
from wiki_kb.operations.tree_paths import node_named, require_group
from wiki_kb.toolkit.argument_types import Cursor, Name, OptionalPath, about, or_list, text_of
from wiki_kb.toolkit.arguments import STRICT
from wiki_kb.toolkit.declare import BackgroundCall, Effect, tool
from wiki_kb.toolkit.replies import Reply

# Clients give up on a call after 60 seconds.
WAIT_SECONDS = 20.0
_MOST_SUBTASKS = 100


class Subtask(BaseModel):
    model_config = STRICT

    staging_title: Name
    content: Annotated[str, text_of(limits.CONTENT_CHARS, 1), about("All that its sub-agent will see.")]
    target_parent: Annotated[OptionalPath, about("The group to merge into; else it stays under /.")] = ""


def parts_for(store: Store, subtasks: Sequence[Subtask]) -> list[Part]:
    """A mistyped target is refused here, before any model is paid."""
    tree = store.tree_file.current().value
    targets = (each.target_parent and require_group(node_named(tree, each.target_parent)).path for each in subtasks)
    return [Part(each.staging_title, each.content, target) for each, target in zip(subtasks, targets, strict=True)]


@tool(Effect.WRITE, background=True)
def kms_parallel_dispatch(
    call: BackgroundCall,
    subtasks: Annotated[list[Subtask], Field(min_length=1, max_length=_MOST_SUBTASKS), or_list(lambda text: [text])],
) -> Reply[JobReport]:
    """Have the server's own models file long text in the tree, a sub-agent for each subtask. While `status` is
    running, follow it with kms_dispatch_status."""
    parts = parts_for(call.store, subtasks)
    try:
        job = Job(call.store, parts)
    except InvalidInputError as error:
        raise InvalidInputError(
            f"{error.message} Or do each subtask yourself.",
            NextStep("kms_create_index", lead="Make a staging group with"),
            NextStep("kms_create_knowledge", lead="Fill it with"),
            NextStep("kms_merge_subtree", condition="When it is full"),
        ) from None
    job.start()
    # A person's command has no timeout, and its exit would end the job.
    job.wait(None if call.caller.is_person else WAIT_SECONDS)
    return job.record.reply()


@tool(Effect.READ)
def kms_dispatch_status(call: Call, job_id: Name, cursor: Cursor = "") -> Reply[JobReport]:
    """Show a dispatch job's progress, with the entities and knowledge that each subtask added."""
    return JobFiles(call.store.folder).load(job_id).reply(cursor)
