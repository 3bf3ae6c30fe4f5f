"""Real transformers models: flan-t5-small, and tiny ones with random weights, whose logits are full of near ties."""

import json
import subprocess
import sys

import pytest

from membench_assets.errors import MembenchError
from membench_assets.llm import Message, ModelSettings, window
from membench_assets.llm.local_prompts import prompter
from membench_assets_tests.llm.asking import ask, request, statuses

FLAN = ModelSettings(model="local:google/flan-t5-small")
CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
WORDS = [f"w{number}" for number in range(40)]
PROMPTS = [" ".join(WORDS[start : 3 * start + 1]) for start in range(8)]


@pytest.fixture(scope="module", params=["seq2seq", "chat"])
def tiny(request, tmp_path_factory):
    import torch
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers

    folder = tmp_path_factory.mktemp(request.param)
    vocabulary = {word: number for number, word in enumerate(["<pad>", "</s>", "user", "assistant", *WORDS])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, unk_token="<pad>"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.save(str(folder / "tokenizer.json"))
    template = "{% for m in messages %}{{ m.role }} {{ m.content }} {{ eos_token }} {% endfor %}assistant"
    settings = {"model_max_length": 64, "eos_token": "</s>", "chat_template": template}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    torch.manual_seed(0)
    shared = {"vocab_size": len(vocabulary), "pad_token_id": 0, "eos_token_id": 1}
    if request.param == "seq2seq":
        sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2, "initializer_factor": 4.0}
        model = transformers.T5ForConditionalGeneration(
            transformers.T5Config(decoder_start_token_id=0, **sizes, **shared)
        )
    else:
        sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
        config = transformers.LlamaConfig(max_position_embeddings=64, initializer_range=0.5, **sizes, **shared)
        model = transformers.LlamaForCausalLM(config)
    model.save_pretrained(folder)
    return ModelSettings(model=f"local:{folder}", max_tokens=6), model.eval()


def texts(workspace, model, prompts):
    return [reply.text for reply in ask(workspace, model, prompts, overwrite=True)]


def test_a_real_model_answers_and_its_window_is_its_own(workspace):
    question = request("Ann's dog is called Biscuit. Question: What is Ann's dog called? Answer:", max_tokens=8)
    answer, too_long = ask(workspace, FLAN, [question, "word " * 600])
    assert (answer.status, answer.text, answer.cost) == ("ok", "Biscuit", 0)
    assert answer.input_tokens == window(FLAN).count(question.messages)
    assert (too_long.status, window(FLAN).limit) == ("over_window", 512)


def test_prompts_are_the_ids_that_transformers_would_make():
    from transformers import AutoTokenizer

    turns = [{"role": "user", "content": "Héllo {{ x }}\n"}, {"role": "assistant", "content": "Hi"}] * 2
    expected = AutoTokenizer.from_pretrained(CHAT).apply_chat_template(turns[:3], add_generation_prompt=True)
    assert prompter(CHAT).encode([Message(**turn) for turn in turns[:3]]) == expected["input_ids"]
    assert window(ModelSettings(model=f"local:{CHAT}", max_context=10**6), 192).limit == 8000


def test_batched_replies_are_those_of_plain_greedy_decoding(workspace, tiny):
    import torch

    model, network = tiny
    local, expected = prompter(model.model_name), []
    for prompt in PROMPTS:
        ids = torch.tensor([local.encode([Message("user", prompt)])])
        output = network.generate(ids, max_new_tokens=6, do_sample=False)[0, 1 if local.seq2seq else ids.shape[1] :]
        expected.append(
            (local.decode([id_ for id_ in output.tolist() if id_ != 1]), "ok" if 1 in output else "cut_off")
        )
    assert [(reply.text, reply.status) for reply in ask(workspace, model, PROMPTS)] == expected
    assert len(set(expected)) > 2


def test_noise_from_batching_cannot_decide_a_near_tie(workspace, tiny, monkeypatch):
    from membench_assets.llm.providers import local_decoding

    model, _ = tiny
    sizes = []

    def tie(layer, inputs, logits):
        """Two tokens tie for first place, and a batch's rounding favours the second."""
        sizes.append(len(logits))
        logits[..., 10], logits[..., 11] = 500.0, 500.0 + (1e-4 if len(logits) > 1 else -1e-4)

    with local_decoding.decoder(
        model.model_name, prompter(model.model_name).seq2seq
    )._model.lm_head.register_forward_hook(tie):
        assert set(texts(workspace, model, PROMPTS[3:6])) == {"w6 w6 w6 w6 w6 w6"}
        assert max(sizes) > 1
        monkeypatch.setattr(local_decoding, "NEAR_TIE", 0)
        assert "w7 w7 w7 w7 w7 w7" in texts(workspace, model, PROMPTS[3:6])


def test_samples_differ_by_trial_and_not_by_batch(workspace, tiny):
    warm = tiny[0].model_copy(update={"temperature": 50.0})
    trials = [request(PROMPTS[2], trial=trial) for trial in range(3)]
    together = texts(workspace, warm, [*trials, *PROMPTS[3:]])[:3]
    assert together == [texts(workspace, warm, [trial])[0] for trial in trials]
    assert len(set(together)) == 3


def test_each_request_of_a_batch_has_its_own_limit(workspace, tiny):
    model = tiny[0].model_copy(update={"max_tokens": None})
    replies = ask(workspace, model, [request(PROMPTS[4], max_tokens=limit) for limit in (1, 3)])
    assert (statuses(replies), [reply.output_tokens for reply in replies]) == (["cut_off"] * 2, [1, 3])


def test_a_folder_that_is_no_model_is_named(tmp_path):
    with pytest.raises(MembenchError, match=r"has no config\.json"):
        window(ModelSettings(model=f"local:{tmp_path}"))
    with pytest.raises(MembenchError, match="is not a folder"):
        window(ModelSettings(model=f"local:{tmp_path}/missing"))


def test_planning_needs_no_torch(tmp_path):
    script = f"""
import pathlib, sys
from membench_assets.config import Workspace
from membench_assets.llm import *
model, calls = ModelSettings(model={FLAN.model!r}), Calls(Workspace(pathlib.Path(sys.argv[1])))
tokens = calls.estimate(model, [Request((Message("user", "a dog"),))]).input_tokens
print(tokens, *{{"torch", "transformers"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).split() == ["4"]
