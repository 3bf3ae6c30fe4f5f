import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from membench_assets.benchmarks import create_benchmark
from membench_assets.benchmarks.base import Materials
from membench_assets.config import Workspace
from membench_assets.config.file import first_problem
from membench_assets.errors import MembenchError
from membench_assets.systems.context import Context
from membench_assets.tokens import count_tokens
from membench_assets.types import Document

NEEDLE = "The vault opens to the word marzipan."
PAIR = {"id": "vault", "question": "Which word opens the vault?", "needle": NEEDLE, "answer": "marzipan"}
DECOYS = [{"text": f"The shed opens to the word {word}.", "answer": word} for word in ("nougat", "toffee", "fudge")]
PROSE = [
    Document(
        f"{doc}.txt", " ".join(f"Dr. Ferry {doc} crossed the\nsound on day {day}, e.g. At dawn." for day in range(60))
    )
    for doc in range(8)
]


def needles(**own):
    return create_benchmark("needles", {"haystack": {"path": "texts"}, "pairs": [PAIR], "lengths": [1000], **own})


def load(benchmark, documents=PROSE):
    return list(benchmark.load(Materials(None, documents)))


def shown(case):
    return Context(case.history).render_all()


def assert_length(case):
    length = case.gold[0].details["length"]
    assert abs(count_tokens(shown(case)) - length) <= max(20, length / 100), case.id


@pytest.fixture(scope="module")
def essays(mirror, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MEMBENCH_MIRROR", str(mirror))
        return list(needles(haystack="pg").haystack().documents(Workspace(tmp_path_factory.mktemp("essays"))))


def test_the_default_grid():
    benchmark = create_benchmark("essays", {"dataset": "needles", "haystack": "pg"})
    assert benchmark.lengths == (1000, 2000, 4000, 8000, 16_000, 32_000, 64_000, 128_000)
    assert (benchmark.depths, benchmark.overflow) == ((0, 0.5, 1), "report")
    assert [pair.id for pair in benchmark.all_pairs()] == ["direct", "indirect", "decoys"]


def test_real_essays_meet_every_length_and_depth(essays):
    cases = load(needles(haystack="pg", pairs=[], lengths="200, 300, 1K, 16K", depths="0 25% 0.75 1"), essays)
    assert len(cases) == 3 * 4 * 4
    for case in cases:
        assert_length(case)
        details, text = case.gold[0].details, shown(case)
        before, after = text.split(details["needle"])
        assert not before or re.search(r"""([.!?]["')\]]*\s+|\n)$""", before)
        assert details["needle"] in case.history[case.gold[0].evidence[0]].text
        assert (details["depth"] == 0) <= (not before)
        assert (details["depth"] == 1) <= (not after)
        if details["length"] == 16_000:
            assert count_tokens(before) / 16_000 == pytest.approx(details["depth"], abs=0.01)


def test_a_million_tokens_hold_the_needle_once_and_take_a_small_recipe(essays):
    [case] = load(needles(lengths="1M", depths=0.5), essays)
    assert_length(case)
    assert shown(case).count("marzipan") == 1
    assert len(json.dumps(case.recipe)) < 300


@settings(max_examples=40, deadline=None)
@given(
    text=st.lists(st.sampled_from(["word ", "End. ", "\n", "\n\n", "x" * 700, "漢字", "。", "    ", "7"]), max_size=60),
    name=st.sampled_from(["a.txt", "a.py"]),
    length=st.integers(200, 2500),
    depth=st.floats(0, 1).map(lambda depth: round(depth, 3)),
    shuffled=st.booleans(),
)
def test_any_text_meets_its_length_and_can_be_rebuilt(text, name, length, depth, shuffled):
    documents = [Document(name, "Start " + "".join(text))]
    benchmark = needles(pairs=[PAIR | {"distractors": DECOYS}], lengths=length, depths=depth, shuffled=shuffled)
    [case] = load(benchmark, documents)
    assert_length(case)
    assert shown(case).count(NEEDLE) == 1
    assert [item.id for item in case.history] == list(range(len(case.history)))
    assert benchmark.rebuild(json.loads(json.dumps(case.recipe)), Materials(None, documents)) == case.history


def test_a_needle_does_not_split_a_sentence_at_a_line_break_or_an_abbreviation():
    for case in load(needles(depths=[step / 20 for step in range(1, 20)])):
        assert re.search(rf"At dawn\.\s+{NEEDLE} Dr\. Ferry", shown(case))


def test_the_seed_and_the_trial_choose_the_haystack():
    def texts(**own):
        return [shown(case) for case in load(needles(depths=0, **own))]

    assert texts() == texts() == texts(trials=3)[:1]
    assert texts() != texts(seed=1)
    assert len(set(texts(trials=3))) == 3
    assert [case.questions[0].trial for case in load(needles(depths=0, trials=3))] == [0, 1, 2]
    assert needles().dataset_recipe() != needles(seed=1).dataset_recipe()


def test_a_wider_grid_keeps_the_cases_that_it_had():
    pairs = [PAIR | {"distractors": DECOYS}]
    wide = {
        case.id: case for case in load(needles(pairs=pairs, lengths="500,1K", depths="0,.3,.5,1", distractors="1,3"))
    }
    assert all(wide[case.id] == case for case in load(needles(pairs=pairs)))


def test_cases_share_all_chunks_but_the_needles_and_the_last():
    short, long = ({item.text for item in case.history} for case in load(needles(lengths="2K, 4K", depths=0.5)))
    assert len(short) > 10
    assert len(short - long) <= 2


def test_distractors_are_shown_in_the_numbers_asked_for():
    cases = load(needles(pairs=[PAIR | {"distractors": DECOYS}], distractors=[0, 1, 3], depths=0.5, trials=6))
    for case in cases:
        numbers = case.gold[0].details["distractor_numbers"]
        assert [shown(case).count(decoy["text"]) for decoy in DECOYS] == [number in numbers for number in (1, 2, 3)]
    assert [len(case.gold[0].details["distractors"]) for case in cases[::6]] == [0, 1, 3]
    assert len({tuple(case.gold[0].details["distractor_numbers"]) for case in cases[6:12]}) > 1


def test_shuffling_mixes_whole_sentences_of_all_documents():
    coherent, shuffled = (shown(case) for case in load(needles(shuffled=[False, True], depths=0)))
    days = [[int(day) for day in re.findall(r"day (\d+), e.g. At dawn", text)][:30] for text in (coherent, shuffled)]
    assert days[0] == list(range(30))
    assert days[1] != sorted(days[1])
    assert len(set(re.findall(r"Ferry (\d)", shuffled))) > 4


def test_the_haystacks_own_mention_of_the_fact_is_left_out():
    [case] = load(needles(depths=0.5), [Document("a.txt", "We ate MARZIPAN. We sailed on.")])
    assert shown(case).lower().count("marzipan") == 1
    with pytest.raises(MembenchError, match="no text, apart from"):
        load(needles(), [Document("a.txt", "We ate marzipan.")])


def test_a_pair_can_exclude_documents():
    benchmark = needles(pairs=[PAIR | {"exclude": "0., 3.txt"}], lengths="16K", depths=0)
    [case] = load(benchmark)
    assert set(re.findall(r"Ferry (\d)", shown(case))) == set("124567")
    assert benchmark.rebuild(case.recipe, Materials(None, PROSE)) == case.history
    with pytest.raises(MembenchError, match="`exclude: flask/` fits no document"):
        load(needles(pairs=[PAIR | {"exclude": "flask/"}]))


def test_a_needle_that_the_haystack_holds_across_sentences_is_refused():
    pair = {"id": "two", "question": "What then?", "answer": "We ate some bread. We sailed on."}
    with pytest.raises(MembenchError, match="already holds the needle"):
        load(needles(pairs=[pair]), [Document("a.txt", pair["answer"] + " It rained.")])


def test_a_needle_longer_than_the_context_is_refused():
    with pytest.raises(MembenchError, match="leaves no haystack in a length of 200"):
        load(needles(pairs=[PAIR | {"needle": "Marzipan " * 200}], lengths=200))


def test_a_direct_needle_is_more_similar_to_its_question_than_an_indirect_one(tmp_path):
    pairs = [PAIR, PAIR | {"id": "oblique", "needle": "Whisper marzipan, and the steel door swings aside."}]
    benchmark = needles(pairs=pairs, depths=0, similarity="sentence-transformers/all-MiniLM-L6-v2")
    direct, indirect = (case.gold[0].details for case in benchmark.load(Materials(Workspace(tmp_path), PROSE)))
    assert 0 < indirect["similarity"] < direct["similarity"] - 0.15 < 1


@pytest.mark.parametrize(
    ("own", "message"),
    [
        ({"lengths": [199]}, "from 200 to 1M"),
        ({"lengths": "2M"}, "from 200 to 1M"),
        ({"lengths": "16,000"}, "no thousands separator"),
        ({"lengths": []}, "at least one"),
        ({"depths": [50]}, "such as 0.25 or 25%"),
        ({"trials": 10**9}, "past the limit of 100,000"),
        ({"haystack": "arxvi"}, "did you mean `arxiv`"),
        ({"haystack": {"kind": "arxiv", "paper": 3}}, "did you mean `papers`"),
        ({"pairs": []}, "needs `pairs`"),
        ({"pairs": [PAIR, PAIR]}, "two pairs have the id `vault`"),
        ({"distractors": [4]}, "no pair has more than 0"),
        ({"pairs": [PAIR | {"match": "vault"}]}, "only repeats it would pass"),
        ({"pairs": [PAIR | {"distractors": ["It is not marzipan."]}]}, "must occur only once"),
        ({"pairs": [PAIR | {"distractors": [{"text": "A vault is shut.", "answer": "vault"}]}]}, "fit a right reply"),
    ],
)
def test_a_bad_setting_is_named(own, message):
    with pytest.raises(ValidationError) as caught:
        needles(**own)
    assert message in first_problem(caught.value)[1]
