"""The 42 standard sets."""

from membench_assets.benchmarks.standard import answering, choices, configs, long_context, programs, tasks, writing
from membench_assets.benchmarks.standard.examples import Example
from membench_assets.benchmarks.standard.source import PARQUET_BRANCH, HubSource
from membench_assets.benchmarks.standard.tasks import Declaration as Set


def _scrolls(config: str) -> HubSource:
    """A set of SCROLLS, read from the validation split because the test split has no answers."""
    return HubSource("tau/scrolls", "validation", file=f"{config}.zip::{config}/{{split}}.jsonl")


def _swebench(repo: str) -> Set:
    return Set("Jimenez et al., 2024", HubSource(f"princeton-nlp/{repo}"), tasks.PATCH, programs.swebench)


SETS = {
    # Question answering
    "hotpotqa": Set(
        "Yang et al., 2018",
        HubSource("hotpotqa/hotpot_qa", "validation", "{config}"),
        tasks.SHORT,
        answering.hotpotqa,
        ("fullwiki", "distractor"),
    ),
    "natural-questions": Set(
        "Kwiatkowski et al., 2019; Lee et al., 2019",
        HubSource("google-research-datasets/nq_open", "validation"),
        tasks.SHORT,
        lambda row: Example(row["question"], row["answer"]),
    ),
    "musique": Set(
        "Trivedi et al., 2022",
        HubSource("bdsaglam/musique", "validation", "answerable"),
        tasks.SHORT,
        answering.musique,
    ),
    "narrativeqa": Set("Kočiský et al., 2018", HubSource("deepmind/narrativeqa"), tasks.SHORT, answering.narrativeqa),
    "triviaqa": Set(
        "Joshi et al., 2017", HubSource("mandarjoshi/trivia_qa", "validation", "rc"), tasks.SHORT, answering.triviaqa
    ),
    "frames": Set(
        "Krishna et al., 2024",
        HubSource("google/frames-benchmark"),
        tasks.SHORT,
        lambda row: Example(row["Prompt"], [str(row["Answer"])]),
    ),
    "quality": Set("Pang et al., 2022", HubSource("tasksource/QuALITY", "validation"), tasks.CHOICE, choices.quality),
    "qasper": Set(
        "Dasigi et al., 2021",
        HubSource("allenai/qasper", "validation", file="qasper/{split}/*.parquet", revision=PARQUET_BRANCH),
        tasks.PAPER,
        answering.qasper,
    ),
    # Knowledge
    "mmlu": Set(
        "Hendrycks et al., 2021",
        HubSource("cais/mmlu", config="all"),
        tasks.CHOICE,
        choices.mmlu,
        configs.MMLU,
        choices.mmlu_rows,
    ),
    "mmlu-pro": Set("Wang et al., 2024", HubSource("TIGER-Lab/MMLU-Pro"), tasks.REASONED_CHOICE, choices.mmlu_pro),
    "arc-challenge": Set(
        "Clark et al., 2018", HubSource("allenai/ai2_arc", config="ARC-Challenge"), tasks.CHOICE, choices.arc
    ),
    "truthfulqa": Set(
        "Lin et al., 2022",
        HubSource("truthfulqa/truthful_qa", "validation", "generation"),
        tasks.TRUTHFUL,
        answering.truthfulqa,
    ),
    "gpqa": Set(
        "Rein et al., 2023",
        HubSource("Idavidrein/gpqa", "train", "gpqa_{config}", gated=True),
        tasks.REASONED_CHOICE,
        choices.gpqa,
        ("diamond", "main", "extended"),
    ),
    "hellaswag": Set(
        "Zellers et al., 2019", HubSource("Rowan/hellaswag", "validation"), tasks.CHOICE, choices.hellaswag
    ),
    "winogrande": Set(
        "Sakaguchi et al., 2020",
        HubSource("allenai/winogrande", "validation", "winogrande_xl"),
        tasks.CHOICE,
        choices.winogrande,
    ),
    # Reasoning
    "gsm8k": Set(
        "Cobbe et al., 2021",
        HubSource("openai/gsm8k", config="main"),
        tasks.MATH,
        lambda row: Example(row["question"], [row["answer"].rsplit("####", 1)[1].replace(",", "")]),
    ),
    "drop": Set("Dua et al., 2019", HubSource("ucinlp/drop", "validation"), tasks.SPANS, answering.drop),
    "math": Set(
        "Hendrycks et al., 2021; Lightman et al., 2023",
        HubSource("HuggingFaceH4/MATH-500"),
        tasks.MATH,
        lambda row: Example(row["problem"], [row["answer"]], type=row["subject"]),
    ),
    "mgsm": Set(
        "Shi et al., 2023",
        HubSource("juletxara/mgsm", config="{config}"),
        tasks.MATH,
        lambda row: Example(row["question"], [str(int(row["answer_number"]))]),
        configs.MGSM,
    ),
    "bbh": Set(
        "Suzgun et al., 2023", HubSource("lukaemon/bbh", config="{config}"), tasks.REASONED, choices.bbh, configs.BBH
    ),
    # Code
    "humaneval": Set("Chen et al., 2021", HubSource("openai/openai_humaneval"), tasks.CODE, programs.humaneval),
    "mbpp": Set(
        "Austin et al., 2021",
        HubSource("google-research-datasets/mbpp", config="sanitized"),
        tasks.CODE,
        programs.mbpp,
        rows=programs.mbpp_rows,
    ),
    # Summaries
    "multi-news": Set(
        "Fabbri et al., 2019",
        HubSource(
            "alexfabbri/multi_news", columns={"document": "data/{split}.src.cleaned", "summary": "data/{split}.tgt"}
        ),
        tasks.SUMMARY,
        writing.multi_news,
    ),
    "dialogsum": Set("Chen et al., 2021", HubSource("knkarthick/dialogsum"), tasks.SUMMARY, writing.dialogsum),
    "qmsum": Set("Zhong et al., 2021", _scrolls("qmsum"), tasks.SUMMARY, writing.qmsum),
    "summscreenfd": Set(
        "Chen et al., 2022",
        _scrolls("summ_screen_fd"),
        tasks.SUMMARY,
        writing.summary("Summarise the episode in one paragraph.", "input", "output"),
    ),
    "meetingbank": Set(
        "Hu et al., 2023",
        HubSource("huuuyeah/meetingbank"),
        tasks.SUMMARY,
        writing.summary("Summarise this part of the meeting in a few sentences.", "transcript"),
    ),
    "govreport": Set(
        "Huang et al., 2021",
        HubSource("ccdv/govreport-summarization"),
        tasks.SUMMARY,
        writing.summary("Summarise the report in about a page.", "report"),
    ),
    # Entailment
    "contract-nli": Set("Koreeda and Manning, 2021", _scrolls("contract_nli"), tasks.CONTRACT, answering.contract_nli),
    "scifact": Set(
        "Wadden et al., 2020",
        HubSource(
            "allenai/scifact",
            "validation",
            file="claims/{split}/*.parquet",
            beside={"corpus": "corpus/train/*.parquet"},
            revision=PARQUET_BRANCH,
        ),
        tasks.CLAIM,
        answering.scifact,
        ("claims",),
        answering.scifact_rows,
    ),
    # Instructions
    "ifeval": Set("Zhou et al., 2023", HubSource("google/IFEval", "train"), tasks.INSTRUCTIONS, writing.ifeval),
    "alpaca-eval": Set(
        "Li et al., 2023",
        HubSource("tatsu-lab/alpaca_eval", "eval", file="alpaca_{split}.json", array=True),
        tasks.OPEN,
        lambda row: Example(row["instruction"], type=row["dataset"]),  # `output` is an old model's, not a reference
    ),
    "mt-bench": Set(
        "Zheng et al., 2023", HubSource("HuggingFaceH4/mt_bench_prompts", "train"), tasks.OPEN, writing.mt_bench
    ),
    # Long context
    "longbench": Set(
        "Bai et al., 2024",
        HubSource("THUDM/LongBench", file="data.zip::data/{config}.jsonl"),
        long_context.LONGBENCH,
        long_context.longbench,
    ),
    "longbench-v2": Set(
        "Bai et al., 2024",
        HubSource("THUDM/LongBench-v2", "train"),
        tasks.CHOICE,
        long_context.longbench_v2,
    ),
    "infinitebench": Set(
        "Zhang et al., 2024",
        HubSource("xinrongzhang2022/InfiniteBench", file="{config}.jsonl"),
        long_context.INFINITEBENCH,
        long_context.infinitebench,
    ),
    "nolima": Set(
        "Modarressi et al., 2025",
        HubSource(
            "amodaresi/NoLiMa",
            file="needlesets/needle_set.json",
            beside={"haystack": "haystack/rand_shuffle/*.txt"},
            array=True,
        ),
        tasks.NAMED,
        long_context.nolima,
        long_context.NOLIMA_LENGTHS,
        long_context.nolima_rows,
    ),
    # Agents
    "bfcl": Set(
        "Patil et al., 2025",
        HubSource(
            "gorilla-llm/Berkeley-Function-Calling-Leaderboard",
            file="BFCL_v3_{config}.json",
            beside={"possible_answer": "possible_answer/BFCL_v3_{config}.json"},
        ),
        tasks.CALLS,
        programs.bfcl,
        configs.BFCL,
        programs.bfcl_rows,
    ),
    "apigen": Set(
        "Liu et al., 2024",
        HubSource("Salesforce/xlam-function-calling-60k", "train", gated=True),
        tasks.CALLS,
        programs.apigen,
    ),
    "swebench": _swebench("SWE-bench"),
    "swebench-verified": _swebench("SWE-bench_Verified"),
    "swebench-lite": _swebench("SWE-bench_Lite"),
}
