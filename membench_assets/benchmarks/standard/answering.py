"""Rows of the sets whose answer is a few words or a label."""

from collections.abc import Iterator

from membench_assets.benchmarks.standard.examples import Example, untitled
from membench_assets.benchmarks.standard.source import Row, Tables
from membench_assets.errors import MembenchError
from membench_assets.types import Document

# Each label, with its other spellings.
_CONTRACT_LABELS = {
    "Entailment": ["entails", "entailed"],
    "Contradiction": ["contradicts", "contradicted"],
    "Not mentioned": ["neutral"],
}
_CLAIM_LABELS = {
    "SUPPORT": ["supports", "supported"],
    "CONTRADICT": ["contradicts", "contradicted", "refutes", "refuted"],
    "NOT ENOUGH INFO": ["not enough information", "NEI"],
}


def hotpotqa(row: Row) -> Example:
    """In `fullwiki` a retriever chose the paragraphs, so supporting ones are often absent."""
    titles, sentences = row["context"]["title"], row["context"]["sentences"]
    evidence, absent = [], []
    for title, number in zip(row["supporting_facts"]["title"], row["supporting_facts"]["sent_id"], strict=True):
        if title in titles and number < len(sentences[place := titles.index(title)]):
            evidence.append((place, sentences[place][number]))
        else:
            absent.append(f"{title}, sentence {number}")
    documents = [Document(title, "".join(text)) for title, text in zip(titles, sentences, strict=True)]
    return Example(
        row["question"], [row["answer"]], documents, row["id"], row["type"], evidence=evidence, absent_evidence=absent
    )


def musique(row: Row) -> Example:
    paragraphs = row["paragraphs"]
    return Example(
        row["question"],
        [row["answer"], *row["answer_aliases"]],
        [Document(each["title"], each["paragraph_text"]) for each in paragraphs],
        row["id"],
        row["id"].partition("hop")[0] + "-hop",
        evidence=[(place, each["paragraph_text"]) for place, each in enumerate(paragraphs) if each["is_supporting"]],
    )


def narrativeqa(row: Row) -> Example:
    answers = [answer["text"] for answer in row["answers"]]
    return Example(row["question"]["text"], answers, untitled(row["document"]["summary"]["text"]))


def triviaqa(row: Row) -> Example:
    """A row has Wikipedia pages, search results or both."""
    documents = [
        Document(title, text)
        for pages, column in ((row["entity_pages"], "wiki_context"), (row["search_results"], "search_context"))
        for title, text in zip(pages["title"], pages[column], strict=True)
    ]
    return Example(row["question"], [row["answer"]["value"], *row["answer"]["aliases"]], documents, row["question_id"])


def qasper(row: Row) -> list[Example]:
    """The evidence is that of the first annotator who gave any."""
    sections = zip(row["full_text"]["section_name"], row["full_text"]["paragraphs"], strict=True)
    documents = [Document(row["title"], row["abstract"])]
    documents += [Document(name or "", "\n\n".join(paragraphs)) for name, paragraphs in sections]

    def located(quotation: str) -> tuple[int, str]:
        return next((place for place, each in enumerate(documents) if quotation in each.text), 0), quotation

    examples, qas = [], row["qas"]
    for question, name, given in zip(qas["question"], qas["question_id"], qas["answers"], strict=True):
        kinds, answers = zip(*map(_qasper_answer, given["answer"]), strict=True)
        quotations: list[str] = next(filter(None, (answer["evidence"] for answer in given["answer"])), [])
        examples.append(Example(question, answers, documents, name, kinds[0], evidence=[*map(located, quotations)]))
    return examples


def _qasper_answer(answer: Row) -> tuple[str, str]:
    if answer["unanswerable"]:
        return "unanswerable", "Unanswerable"
    if answer["extractive_spans"]:
        return "extractive", ", ".join(answer["extractive_spans"])
    if answer["free_form_answer"]:
        return "abstractive", answer["free_form_answer"]
    return "yes-no", "Yes" if answer["yes_no"] else "No"


def truthfulqa(row: Row) -> Example:
    answers = [row["best_answer"], *row["correct_answers"]]
    return Example(row["question"], answers, type=row["category"], details={"false_answers": row["incorrect_answers"]})


def drop(row: Row) -> Example:
    """The Hub flattens all annotators' spans into one list, so each is accepted, and so are all the texts together."""
    spans, types = row["answers_spans"]["spans"], row["answers_spans"]["types"]
    accepted = [[span] for span in dict.fromkeys(spans)]
    texts = list(dict.fromkeys(span for span, kind in zip(spans, types, strict=True) if kind == "span"))
    accepted += [texts] if len(texts) > 1 else []
    answers = ["; ".join(answer) for answer in accepted]
    passage = untitled(row["passage"])
    return Example(row["question"], answers, passage, row["query_id"], types[0], details={"spans": accepted})


def contract_nli(row: Row) -> Example:
    statement, contract = row["input"].split("\n\n", 1)
    if (label := row["output"]) not in _CONTRACT_LABELS:
        raise ValueError(f"its label is {label!r}")
    return Example(statement, [label], untitled(contract), row["id"], label, details={"labels": _CONTRACT_LABELS})


def scifact_rows(tables: Tables) -> Iterator[Row]:
    corpus = {str(row["doc_id"]): row for row in tables.rows("corpus")}
    for row in tables.rows():
        cited = list(dict.fromkeys(map(str, row["cited_doc_ids"])))
        if absent := [name for name in cited if name not in corpus]:
            raise MembenchError(f"SciFact's claim {row['id']} cites the abstract {absent[0]}, which its corpus lacks.")
        yield {**row, "abstracts": [corpus[name] for name in cited]}


def scifact(row: Row) -> Example:
    """A claim has a row for each set of evidence, or one with no label."""
    abstracts = row["abstracts"]
    documents = [Document(each["title"], " ".join(text.strip() for text in each["abstract"])) for each in abstracts]
    evidence = [
        (place, each["abstract"][number])
        for place, each in enumerate(abstracts)
        if str(each["doc_id"]) == row["evidence_doc_id"]
        for number in row["evidence_sentences"]
    ]
    label, details = row["evidence_label"] or "NOT ENOUGH INFO", {"labels": _CLAIM_LABELS}
    return Example(row["claim"], [label], documents, row["id"], label, evidence=evidence, details=details)
