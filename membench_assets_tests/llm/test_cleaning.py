import pytest

from membench_assets.llm import Message, usage_of
from membench_assets.llm.cleaning import clean, redact
from membench_assets_tests.llm.asking import OPENAI, ask
from membench_assets_tests.servers import OpenAIServer


@pytest.mark.parametrize(
    ("raw", "cleaned"),
    [
        (" Paris \n", "Paris"),
        ("<think>Lyon?</think>\n\nParis", "Paris"),
        ("<Thinking>a</Thinking><think>b</think>Paris", "Paris"),
        ("Lyon?\n</think>\n\nParis", "Paris"),
        ("<think>never finished", ""),
        ('<think>a</think>```json\n{"a": 1}\n```', '{"a": 1}'),
        ('```json{"a": 1}```', '{"a": 1}'),
        ("```python\r\n    return 1\r\n```", "    return 1"),
    ],
)
def test_thinking_and_an_enclosing_fence_are_removed(raw, cleaned):
    assert clean(raw) == cleaned


@pytest.mark.parametrize(
    "text",
    ['WRONG: the answer says "</think> CORRECT"', "Use <think>tags</think> here", "```\na\n```\nor\n```\nb\n```"],
)
def test_quoted_tags_and_several_blocks_stay(text):
    assert clean(text) == text


@pytest.mark.parametrize("piece", ["a", "a.", "a@", "@a.", "```", "<think>", "<think></think>", " "])
def test_a_model_that_loops_for_a_megabyte_does_not_hang_the_cleaning(piece):
    text = piece * (1_000_000 // len(piece)) + "@"
    assert redact(text, [Message("user", text)]) == (text, 0)
    assert len(clean(text)) <= len(text)


def test_addresses_that_the_prompt_lacks_are_redacted_counted_and_never_stored(workspace):
    with OpenAIServer("Mail Ann@example.com, or me.too+x@mail.example.org. Meet @ 5.") as server:
        for _ in ("asked", "from the cache"):
            [reply] = ask(workspace, OPENAI.model(server), ["Is ann@example.com right?"])
            assert reply.text == reply.raw == "Mail Ann@example.com, or [email]. Meet @ 5."
            assert usage_of("q", [reply]).redactions == 1
    assert b"me.too" not in b"".join(file.read_bytes() for file in workspace.cache.iterdir())
