"""A local model's window, and its prompts as token ids. Planning needs both, so this does without torch."""

import json
import os
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

from membench_assets.errors import MembenchError
from membench_assets.llm.messages import Message

_WINDOW_KEYS = ("max_position_embeddings", "n_positions", "max_seq_len")
_UNSET_LENGTH = 10**9  # transformers writes a huge number for a tokenizer with no limit
_FIXED_DATE = datetime(2025, 1, 1)  # some templates print today's date, which would change every reply by the day


class Prompter:
    def __init__(self, name: str) -> None:
        from tokenizers import Tokenizer

        self._name = name
        folder = Path(os.environ.get("MEMBENCH_PROJECT", "")).expanduser() / Path(name).expanduser()
        self._folder = folder if folder.is_dir() else None
        self.source = str(self._folder or name)
        config = json.loads(self._read("config.json") or self._lacks("config.json"))
        self._tokenizer = Tokenizer.from_str(self._read("tokenizer.json") or self._lacks("tokenizer.json"))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        settings = json.loads(self._read("tokenizer_config.json") or "{}")
        self.seq2seq = bool(config.get("is_encoder_decoder"))
        sizes = [config.get("text_config", config).get(key) for key in _WINDOW_KEYS]
        sizes.append(settings.get("model_max_length"))
        self.window: int | None = next((size for size in sizes if size and size < _UNSET_LENGTH), None)
        self._template = None if self.seq2seq else self._chat_template(settings)

    def encode(self, messages: Sequence[Message]) -> list[int]:
        if self._template is None:
            return list(self._tokenizer.encode("\n\n".join(message.content for message in messages)).ids)
        text = self._template.render(messages=[{"role": each.role, "content": each.content} for each in messages])
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def decode(self, ids: Sequence[int]) -> str:
        return str(self._tokenizer.decode(ids))

    def _chat_template(self, settings: dict[str, Any]) -> Any:
        from jinja2.sandbox import ImmutableSandboxedEnvironment

        source = settings.get("chat_template") or self._read("chat_template.jinja")
        if isinstance(source, list):
            source = next(each["template"] for each in source if each["name"] == "default")
        if not source:
            return None
        tokens = {
            key: value["content"] if isinstance(value, dict) else value
            for key, value in settings.items()
            if key.endswith("_token") and value
        }
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        for tag in ("generation", "endgeneration"):  # transformers' own tags, which only mark spans for training
            source = source.replace(f" {tag} %}}", " set _ = 0 %}").replace(f" {tag} -%}}", " set _ = 0 -%}")
        helpers = {"raise_exception": self._rejects, "strftime_now": _FIXED_DATE.strftime}
        return environment.from_string(source, tokens | helpers | {"add_generation_prompt": True})

    def _read(self, file: str) -> str | None:
        if self._folder:
            path = self._folder / file
            return path.read_text(encoding="utf-8") if path.is_file() else None
        return _from_hub(self._name, file)

    def _lacks(self, file: str) -> NoReturn:
        raise MembenchError(f"local:{self._name} has no {file}. Save the model with a current version of transformers.")

    def _rejects(self, reason: str) -> NoReturn:
        raise MembenchError(f"The chat template of local:{self._name} rejects the prompt: {reason}")


prompter = cache(Prompter)


def _from_hub(name: str, file: str) -> str | None:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    try:
        # What is on disk is used without asking the hub, so a model never changes under its cached replies.
        path = try_to_load_from_cache(name, file) or hf_hub_download(name, file)
    except RemoteEntryNotFoundError:
        return None
    except Exception as error:  # the hub's errors share no base
        raise MembenchError(
            f"local:{name} is not a folder, is not in the Hugging Face cache, and could not be downloaded: "
            f"{str(error).strip().splitlines()[0]}"
        ) from error
    return Path(path).read_text(encoding="utf-8") if isinstance(path, str) else None
