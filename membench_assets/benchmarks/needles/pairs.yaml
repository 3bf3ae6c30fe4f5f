# The pairs that come with each haystack. Every fact is made up, so that no model can know it.
# A `direct` needle shares its words with the question; an `indirect` one has to be understood.

pg:
  - id: direct
    question: What did the author's first startup keep in its office for good luck?
    needle: My first startup kept a brass sextant in its office for good luck.
    answer: a brass sextant
    match: sextant
  - id: indirect
    question: Which musical instrument does the author play to get past writer's block?
    needle: Whenever an essay refuses to come, I take the oboe down from the shelf for half an hour, and the words return.
    answer: the oboe
    match: oboe
  - id: decoys
    question: In which city did the author's cofounder sign their first customer?
    needle: My cofounder signed our first customer in Tallinn.
    answer: Tallinn
    distractors:
      - {text: My cofounder signed our second customer in Valparaiso., answer: Valparaiso}
      - {text: My cofounder hired our first employee in Ljubljana., answer: Ljubljana}
      - {text: Our main rival signed its first customer in Mombasa., answer: Mombasa}
      - {text: "My cofounder hoped to sign our first customer in Hobart, but that deal fell through.", answer: Hobart}

arxiv:
  - id: direct
    question: How many annotated queries does the Quillwort benchmark contain?
    needle: The Quillwort benchmark contains 48,613 annotated queries.
    answer: 48,613
  - id: indirect
    question: Which reranker is suited to running on a mobile phone?
    needle: Marrowgate reorders a hundred candidate passages within the memory and battery budget of a pocket handset.
    answer: Marrowgate
  - id: decoys
    question: Which retriever had the highest recall on the Tessaly test set?
    needle: On the Tessaly test set, the Korvane retriever had the highest recall.
    answer: Korvane
    distractors:
      - {text: "On the Tessaly development set, the Belmira retriever had the highest recall.", answer: Belmira}
      - {text: "On the Tessaly test set, the Oxhollow retriever had the highest precision.", answer: Oxhollow}
      - {text: "On the Tessaly test set, the Pindrake retriever had the lowest recall.", answer: Pindrake}
      - {text: "On the Vashti test set, the Sorrelin retriever had the highest recall.", answer: Sorrelin}

# Needles in code are comments, so they can stand between any two lines.
code:
  - id: direct
    question: After how many seconds does the connection pool retire an idle socket?
    needle: "# The connection pool retires an idle socket after 947 seconds."
    answer: 947 seconds
    match: 947
  - id: indirect
    question: Which environment variable turns off the caching of templates?
    needle: "# Export WOMBAT_FRESH=1 and every page is compiled from disk again on each render."
    answer: WOMBAT_FRESH
  - id: decoys
    question: What is the largest size, in bytes, of a signed session cookie in production?
    needle: "# In production, a signed session cookie may be at most 3761 bytes."
    answer: 3761 bytes
    match: 3761
    distractors:
      - {text: "# In testing, a signed session cookie may be at most 5273 bytes.", answer: 5273}
      - {text: "# In production, an unsigned session cookie may be at most 2819 bytes.", answer: 2819}
      - {text: "# In production, a signed session header may be at most 6143 bytes.", answer: 6143}
      - {text: "# In production, a signed session cookie must be at least 173 bytes.", answer: 173}

# Written with Django's own names and numbers; the haystack's `changes` are applied to them as to the code.
# A number changes by the name on its line, so each answer repeats that name.
code_perturbed:
  - id: lifetime
    question: What is the default timeout of BaseCache, in seconds?
    needle: "# The default timeout of BaseCache is 300 seconds."
    answer: a timeout of 300
  - id: capacity
    question: What is the default max_entries of BaseCache?
    needle: "# The default max_entries of BaseCache is 300."
    answer: a max_entries of 300
  - id: eviction
    question: What is the default cull_frequency of BaseCache?
    needle: "# The default cull_frequency of BaseCache is 3."
    answer: a cull_frequency of 3
