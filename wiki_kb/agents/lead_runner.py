"""The loop of an agent that talks to a person, and may hand work to sub-agents."""

import asyncio
from collections.abc import Mapping
from typing import Any

from wiki_kb.agents.dispatch import Job
from wiki_kb.agents.dispatch_tools import Subtask, kms_parallel_dispatch, parts_for
from wiki_kb.agents.events import Event
from wiki_kb.agents.runner import Run
from wiki_kb.core.running import Outcome
from wiki_kb.toolkit.declare import Tool
from wiki_kb.toolkit.replies import Envelope, envelope


class LeadRun(Run):
    async def _call(self, tool: Tool, arguments: Mapping[str, Any]) -> Envelope:
        if tool is kms_parallel_dispatch:
            return await self._dispatch(**tool.arguments.parse(arguments))
        return await super()._call(tool, arguments)

    async def _dispatch(self, subtasks: list[Subtask]) -> Envelope:
        """No client can time out here, so wait for the whole job, with this agent's time limit paused.

        Stopping this agent cancels the job.
        """
        store, loop = self._toolbox.store, asyncio.get_running_loop()
        job = Job(store, await asyncio.to_thread(parts_for, store, subtasks))
        remaining = (self._clock.when() or 0) - loop.time()
        job.start()
        self._clock.reschedule(None)
        try:
            unreported = list(job.record.subtasks)
            while unreported or not job.wait(0):
                await asyncio.sleep(0.1)
                for ended in [each for each in unreported if each.is_over]:
                    unreported = [each for each in unreported if each is not ended]
                    self._tell(Event("thought", f"{ended.line}\n{ended.activity}".strip()))
        finally:
            job.cancel()
        self._clock.reschedule(loop.time() + remaining)
        return envelope(Outcome(job.record.reply()), self._toolbox.caller)
