"""Batched decoding whose replies do not depend on what else is in the batch.

Padding changes logits in their last digits, which can change the choice between two near-equal tokens.
So the reply of a prompt run alone is the true one, and a row that met a near tie is run again alone.
"""

import logging
import threading
import time
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import torch
import transformers

from membench_assets.errors import MembenchError

NEAR_TIE = 2e-3  # far above float32's noise in logits

_CPU_BATCH_TOKENS = 4096
_GPU_BATCH_TOKENS = 32768


class Job(NamedTuple):
    prompt: list[int]
    max_tokens: int
    temperature: float
    seed: int


class Decoded(NamedTuple):
    tokens: list[int]
    ended: bool  # by itself, before its limit
    seconds: float
    near_tie: bool


class Decoder:
    def __init__(self, name: str, seq2seq: bool) -> None:
        accelerator = torch.accelerator.current_accelerator(check_available=True)
        self.batch_tokens = _GPU_BATCH_TOKENS if accelerator else _CPU_BATCH_TOKENS
        self._name = name
        self._seq2seq = seq2seq
        self._lock = threading.Lock()
        self._model = _load(name, seq2seq).to(accelerator or "cpu").eval()
        own = self._model.generation_config
        self._ends = [own.eos_token_id] if isinstance(own.eos_token_id, int) else list(own.eos_token_id or [])
        self._pad = own.pad_token_id if own.pad_token_id is not None else [*self._ends, 0][0]
        # A model's own sampling settings and penalties are dropped: they would apply unrecorded.
        self._model.generation_config = transformers.GenerationConfig(
            eos_token_id=own.eos_token_id,
            bos_token_id=own.bos_token_id,
            decoder_start_token_id=own.decoder_start_token_id,
            forced_bos_token_id=own.forced_bos_token_id,
            pad_token_id=self._pad,
        )

    def generate(self, jobs: Sequence[Job], abandoned: threading.Event) -> list[Decoded]:
        with self._lock:
            replies = self._run_in_memory(jobs, abandoned)
            if len(jobs) == 1:
                return replies
            return [
                self._run_in_memory([job], abandoned)[0] if reply.near_tie else reply
                for job, reply in zip(jobs, replies, strict=True)
            ]

    def _run_in_memory(self, jobs: Sequence[Job], abandoned: threading.Event) -> list[Decoded]:
        """Run the jobs, and halve the batch whenever memory runs out."""
        try:
            return self._run(jobs, abandoned)
        except torch.OutOfMemoryError:
            if len(jobs) == 1:
                raise MembenchError(
                    f"local:{self._name} ran out of memory on a prompt of {len(jobs[0].prompt):,} tokens. "
                    "Lower `max_context`, or use a smaller model."
                ) from None
        half = len(jobs) // 2
        return self._run_in_memory(jobs[:half], abandoned) + self._run_in_memory(jobs[half:], abandoned)

    def _run(self, jobs: Sequence[Job], abandoned: threading.Event) -> list[Decoded]:
        started = time.perf_counter()
        width = max(len(job.prompt) for job in jobs)
        ids = torch.full((len(jobs), width), self._pad)
        mask = torch.zeros_like(ids)
        for row, job in enumerate(jobs):
            place = slice(0, len(job.prompt)) if self._seq2seq else slice(width - len(job.prompt), width)
            ids[row, place], mask[row, place] = torch.tensor(job.prompt), 1
        device = self._model.device
        chooser = _Chooser(jobs)
        limits = torch.tensor([job.max_tokens for job in jobs], device=device)
        with torch.inference_mode():
            output = self._model.generate(
                input_ids=ids.to(device),
                attention_mask=mask.to(device),
                max_new_tokens=max(job.max_tokens for job in jobs),
                do_sample=False,
                logits_processor=[chooser],
                stopping_criteria=[lambda *_, **__: (limits <= len(chooser.margins)) | abandoned.is_set()],
            )
        margins = torch.stack(chooser.margins, dim=1).cpu()
        seconds = (time.perf_counter() - started) / len(jobs)
        replies = []
        for row, job in enumerate(jobs):
            tokens = output[row, 1 if self._seq2seq else width :].tolist()[: job.max_tokens]
            end = next((place for place, token in enumerate(tokens) if token in self._ends), len(tokens))
            near_tie = bool((margins[row, : end + 1] < NEAR_TIE).any())
            replies.append(Decoded(tokens[:end], end < len(tokens), seconds, near_tie))
        return replies


class _Chooser:
    """Samples by adding each row's own seeded Gumbel noise, and notes by how much each choice won."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self.margins: list[Any] = []
        self._noise = [
            (row, job.temperature, torch.Generator().manual_seed(job.seed))
            for row, job in enumerate(jobs)
            if job.temperature
        ]

    def __call__(self, ids: Any, scores: Any) -> Any:
        for row, temperature, generator in self._noise:
            gumbel = -torch.empty(scores.shape[1]).exponential_(generator=generator).log()
            scores[row] += temperature * gumbel.to(scores.device)
        best = scores.topk(2).values
        self.margins.append(best[:, 0] - best[:, 1])
        return scores


def _load(name: str, seq2seq: bool) -> Any:
    kind = transformers.AutoModelForSeq2SeqLM if seq2seq else transformers.AutoModelForCausalLM
    transformers.logging.disable_progress_bar()
    logging.getLogger("transformers.modeling_utils").addFilter(_not_about_tying)
    try:
        try:
            return kind.from_pretrained(name, dtype=torch.float32, local_files_only=True)
        except OSError:
            return kind.from_pretrained(name, dtype=torch.float32)
    except (OSError, ValueError) as error:
        raise MembenchError(f"local:{name} cannot be loaded: {str(error).strip().splitlines()[0]}") from error


def _not_about_tying(record: logging.LogRecord) -> bool:
    """Drop transformers' warning that it keeps flan-t5's output layer apart from its embeddings, which is right."""
    return "will NOT tie them" not in record.getMessage()


_loading = threading.Lock()
_loaded = lru_cache(maxsize=2)(Decoder)


def decoder(name: str, seq2seq: bool) -> Decoder:
    """The decoder of a model, loaded once for all the steps in a process."""
    with _loading:
        return _loaded(name, seq2seq)
