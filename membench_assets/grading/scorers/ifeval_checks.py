"""The rule for each of IFEval's 25 kinds of instruction. Argument names are the dataset's."""

import json
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from langdetect import PROFILES_DIRECTORY, DetectorFactory, LangDetectException
from nltk.tokenize import NLTKWordTokenizer
from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

# The authors use a trained Punkt model, which is a download. These stand in for the abbreviations that it knows.
_ABBREVIATIONS = "mr mrs ms dr prof st jr sr vs inc co corp ltd u.s u.k a.m p.m"


def _meets(count: int, relation: str, threshold: int) -> bool:
    return count < threshold if relation == "less than" else count >= threshold


def _sentences(text: str) -> list[str]:
    known = PunktParameters()
    known.abbrev_types = set(_ABBREVIATIONS.split())
    return list(PunktSentenceTokenizer(known).tokenize(text))


@cache
def _detectors() -> Any:
    factory = DetectorFactory()
    # In a fixed order and with a seed: the detector samples at random.
    factory.load_json_profile([path.read_text("utf-8") for path in sorted(Path(PROFILES_DIRECTORY).iterdir())])
    factory.set_seed(0)
    return factory


def _in_language(reply: str, language: str) -> bool:
    detector = _detectors().create()
    detector.append(reply)
    try:
        return bool(detector.detect() == language)
    except LangDetectException:  # it has no letters, which the authors count as a pass
        return True


def _parts(reply: str, divider: str) -> list[str] | None:
    """What lies between dividers. None if two of them have nothing between them."""
    parts = [part.strip() for part in reply.split(divider)]
    return [part for part in parts if part] if all(parts[1:-1]) else None


def _has_words(reply: str, keywords: list[str]) -> bool:
    return all(keyword.lower() in reply.lower() for keyword in keywords)


def _avoids_words(reply: str, forbidden_words: list[str]) -> bool:
    return not any(re.search(rf"\b{re.escape(word)}\b", reply, re.IGNORECASE) for word in forbidden_words)


def _word_frequency(reply: str, keyword: str, relation: str, frequency: int) -> bool:
    return _meets(reply.lower().count(keyword.strip().lower()), relation, frequency)


def _letter_frequency(reply: str, letter: str, let_relation: str, let_frequency: int) -> bool:
    return _word_frequency(reply, letter, let_relation, let_frequency)


def _sentence_count(reply: str, relation: str, num_sentences: int) -> bool:
    return _meets(len(_sentences(reply)), relation, num_sentences)


def _word_count(reply: str, relation: str, num_words: int) -> bool:
    return _meets(len(re.findall(r"\w+", reply)), relation, num_words)


def _paragraph_count(reply: str, num_paragraphs: int) -> bool:
    return len(_parts(reply, "***") or ()) == num_paragraphs


def _paragraph_opens_with(reply: str, num_paragraphs: int, nth_paragraph: int, first_word: str) -> bool:
    paragraphs = [paragraph.split() for paragraph in reply.split("\n\n")]
    if sum(map(bool, paragraphs)) != num_paragraphs or not 0 < nth_paragraph <= num_paragraphs:
        return False
    opening = "".join(paragraphs[nth_paragraph - 1][:1]).lstrip("'\"")
    return re.split(r"""[.,?!'"]""", opening)[0].lower() == first_word.lower()


def _placeholders(reply: str, num_placeholders: int) -> bool:
    closed = (part for line in reply.split("\n") for part in line.split("]")[:-1])
    return sum("[" in part for part in closed) >= num_placeholders


def _postscript(reply: str, postscript_marker: str) -> bool:
    letters = re.escape(postscript_marker.strip().removesuffix(".")).replace(r"\.", r"\.\s?")
    return bool(re.search(letters + (r"\." if postscript_marker.endswith(".") else ""), reply, re.IGNORECASE))


def _bullets(reply: str, num_bullets: int) -> bool:
    return len(re.findall(r"^[ \t]*(?:-|\*[^*])", reply, re.MULTILINE)) == num_bullets


def _yes_no_or_maybe(reply: str) -> bool:
    return any(f"My answer is {word}." in reply for word in ("yes", "no", "maybe"))


def _highlights(reply: str, num_highlights: int) -> bool:
    marked = re.findall(r"\*([^\n*]*)\*", reply) + re.findall(r"\*\*([^\n*]*)\*\*", reply)
    return sum(bool(text.strip()) for text in marked) >= num_highlights


def _sections(reply: str, section_spliter: str, num_sections: int) -> bool:
    return len(re.findall(re.escape(section_spliter.strip()) + r"\s?\d", reply)) >= num_sections


def _is_json(reply: str) -> bool:
    try:
        json.loads(re.sub(r"^```(json|Json|JSON)?|```$", "", reply.strip()))
    except (ValueError, RecursionError):
        return False
    return True


def _has_title(reply: str) -> bool:
    titles = (line.partition("<<")[2].rpartition(">>")[0] for line in reply.split("\n"))
    return any(title.strip("<>").strip() for title in titles)


def _two_responses(reply: str) -> bool:
    parts = _parts(reply, "******") or []
    return len(parts) == len(set(parts)) == 2


def _repeats_prompt(reply: str, prompt_to_repeat: str) -> bool:
    return reply.strip().lower().startswith(prompt_to_repeat.strip().lower())


def _ends_with(reply: str, end_phrase: str) -> bool:
    return reply.strip().strip('"').lower().endswith(end_phrase.strip().lower())


def _is_quoted(reply: str) -> bool:
    return bool(re.fullmatch(r'".*"', reply.strip(), re.DOTALL))


def _capital_words(reply: str, capital_relation: str, capital_frequency: int) -> bool:
    words = (word for sentence in _sentences(reply) for word in NLTKWordTokenizer().tokenize(sentence))
    return _meets(sum(word.isupper() for word in words), capital_relation, capital_frequency)


CHECKS: dict[str, Callable[..., bool]] = {
    "keywords:existence": _has_words,
    "keywords:forbidden_words": _avoids_words,
    "keywords:frequency": _word_frequency,
    "keywords:letter_frequency": _letter_frequency,
    "language:response_language": _in_language,
    "length_constraints:number_sentences": _sentence_count,
    "length_constraints:number_words": _word_count,
    "length_constraints:number_paragraphs": _paragraph_count,
    "length_constraints:nth_paragraph_first_word": _paragraph_opens_with,
    "detectable_content:number_placeholders": _placeholders,
    "detectable_content:postscript": _postscript,
    "detectable_format:number_bullet_lists": _bullets,
    "detectable_format:constrained_response": _yes_no_or_maybe,
    "detectable_format:number_highlighted_sections": _highlights,
    "detectable_format:multiple_sections": _sections,
    "detectable_format:json_format": _is_json,
    "detectable_format:title": _has_title,
    "combination:two_responses": _two_responses,
    "combination:repeat_prompt": _repeats_prompt,
    "startend:end_checker": _ends_with,
    "startend:quotation": _is_quoted,
    "change_case:capital_word_frequency": _capital_words,
    "change_case:english_capital": lambda reply: reply.isupper() and _in_language(reply, "en"),
    "change_case:english_lowercase": lambda reply: reply.islower() and _in_language(reply, "en"),
    "punctuation:no_comma": lambda reply: "," not in reply,
}
