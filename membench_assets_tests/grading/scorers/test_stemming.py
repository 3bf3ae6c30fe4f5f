import re
import subprocess
import sys

from membench_assets.grading.scorers.locomo import stemmer


def test_every_word_of_locomo_has_nltks_own_stem(mirror):
    from nltk.stem.porter import PorterStemmer

    words = sorted(set(re.findall(r"\w+", (mirror / "locomo/locomo10.json").read_text())))
    assert list(map(stemmer(), words)) == list(map(PorterStemmer().stem, words))


def test_planning_a_locomo_grade_imports_neither_nltk_nor_scipy():
    script = """
import sys
import membench_assets.reporting.statistics.intervals
from membench_assets.grading import SCORERS
SCORERS["locomo"]().recipe()
assert not {"nltk", "scipy"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
