"""A transformers model in this process. Calls that wait together are run as one batch."""

import asyncio
import threading

from membench_assets.llm.local_prompts import prompter
from membench_assets.llm.providers.base import Call, Completion, Provider
from membench_assets.llm.providers.local_decoding import Job, decoder
from membench_assets.llm.settings import ModelSettings
from membench_assets.llm.windows import REPLY_ROOM
from membench_assets.types import Status


class Local(Provider):
    GATHERS = 64
    CACHES_PREFIXES = False

    def __init__(self, model: ModelSettings) -> None:
        super().__init__(model)
        self._prompter = prompter(model.model_name)
        self._decoder = decoder(self._prompter.source, self._prompter.seq2seq)
        self._waiting: dict[asyncio.Future[Completion], Job] = {}
        self._worker: asyncio.Task[None] | None = None
        self._closed = threading.Event()

    async def complete(self, call: Call) -> Completion:
        prompt = self._prompter.encode(call.messages)
        job = Job(prompt, call.max_tokens or REPLY_ROOM, call.temperature or 0, seed=int(call.key[:15], 16))
        result: asyncio.Future[Completion] = asyncio.get_running_loop().create_future()
        self._waiting[result] = job
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await result

    async def close(self) -> None:
        self._closed.set()

    async def _work(self) -> None:
        while self._waiting:
            await asyncio.sleep(0.005)  # lets finished calls be stored, and new ones join
            if not (batch := self._next_batch()):
                continue
            try:
                replies = await asyncio.to_thread(self._decoder.generate, list(batch.values()), self._closed)
            except Exception as error:
                for result in batch:
                    if not result.done():
                        result.set_exception(error)
                continue
            for (result, job), reply in zip(batch.items(), replies, strict=True):
                completion = Completion(
                    Status.OK if reply.ended else Status.CUT_OFF,
                    self._prompter.decode(reply.tokens),
                    model=self.model.model_name,
                    input_tokens=len(job.prompt),
                    output_tokens=len(reply.tokens) + reply.ended,
                    seconds=round(reply.seconds, 6),
                )
                if not result.done():
                    result.set_result(completion)

    def _next_batch(self) -> dict[asyncio.Future[Completion], Job]:
        """The oldest call, and those nearest to it in length, since padding is wasted work."""
        self._waiting = {result: job for result, job in self._waiting.items() if not result.done()}
        lengths = {result: len(job.prompt) for result, job in self._waiting.items()}
        oldest = next(iter(lengths.values()), 0)
        batch: dict[asyncio.Future[Completion], Job] = {}
        longest = 0
        for result in sorted(lengths, key=lambda result: abs(lengths[result] - oldest)):
            longest = max(longest, lengths[result])
            if batch and longest * (len(batch) + 1) > self._decoder.batch_tokens:
                break
            batch[result] = self._waiting.pop(result)
        return batch
