"""A transformers model in this process. Calls that wait together are run as one batch."""

import asyncio
import threading
from typing import NamedTuple

from membench_assets.llm.local_prompts import prompter
from membench_assets.llm.providers.base import Call, Completion, Provider
from membench_assets.llm.providers.local_decoding import Job, decoder
from membench_assets.llm.settings import ModelSettings
from membench_assets.llm.windows import REPLY_ROOM
from membench_assets.types import Status


class _Waiting(NamedTuple):
    job: Job
    result: asyncio.Future[Completion]


class Local(Provider):
    GATHERS = 64
    CACHES_PREFIXES = False

    def __init__(self, model: ModelSettings) -> None:
        super().__init__(model)
        self._prompter = prompter(model.model_name)
        self._decoder = decoder(self._prompter.source, self._prompter.seq2seq)
        self._waiting: list[_Waiting] = []
        self._worker: asyncio.Task[None] | None = None
        self._closed = threading.Event()

    async def complete(self, call: Call) -> Completion:
        prompt = self._prompter.encode(call.messages)
        job = Job(prompt, call.max_tokens or REPLY_ROOM, call.temperature or 0, seed=int(call.key[:15], 16))
        waiting = _Waiting(job, asyncio.get_running_loop().create_future())
        self._waiting.append(waiting)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await waiting.result

    async def close(self) -> None:
        self._closed.set()

    async def _work(self) -> None:
        while self._waiting:
            await asyncio.sleep(0.005)  # lets finished calls be stored, and new ones join
            if not (batch := self._next_batch()):
                continue
            try:
                replies = await asyncio.to_thread(self._decoder.generate, [each.job for each in batch], self._closed)
            except Exception as error:
                for each in batch:
                    if not each.result.done():
                        each.result.set_exception(error)
                continue
            for each, reply in zip(batch, replies, strict=True):
                completion = Completion(
                    Status.OK if reply.ended else Status.CUT_OFF,
                    self._prompter.decode(reply.tokens),
                    model=self.model.model_name,
                    input_tokens=len(each.job.prompt),
                    output_tokens=len(reply.tokens) + reply.ended,
                    seconds=round(reply.seconds, 6),
                )
                if not each.result.done():
                    each.result.set_result(completion)

    def _next_batch(self) -> list[_Waiting]:
        """The oldest call, and those nearest to it in length, since padding is wasted work."""
        waiting = [each for each in self._waiting if not each.result.done()]
        batch: list[_Waiting] = []
        longest = 0
        for each in sorted(waiting, key=lambda each: abs(len(each.job.prompt) - len(waiting[0].job.prompt))):
            longest = max(longest, len(each.job.prompt))
            if batch and longest * (len(batch) + 1) > self._decoder.batch_tokens:
                break
            batch.append(each)
        taken = {each.result for each in batch}
        self._waiting = [each for each in waiting if each.result not in taken]
        return batch
