import re

from membench_assets.grading.scorers.porter import stemmer


def test_every_word_of_locomo_has_nltks_own_stem(mirror):
    from nltk.stem.porter import PorterStemmer

    words = sorted(set(re.findall(r"\w+", (mirror / "locomo/locomo10.json").read_text())))
    assert list(map(stemmer(), words)) == list(map(PorterStemmer().stem, words))
