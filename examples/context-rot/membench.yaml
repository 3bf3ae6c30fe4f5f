# Does a small model still find a fact as the text around it grows, and does recall help? It needs no key.
# The results, and the other needle tests, are in docs/guides/needles.md.
benchmarks:
  essays:
    dataset: needles
    haystack: pg
    lengths: [250, 1K, 3K, 9K, 27K]  # the last two are over the window: `full` reports them, and cuts nothing
    depths: [0, 0.5, 1]
    similarity: sentence-transformers/all-MiniLM-L6-v2

systems:
  full: {kind: full}
  hybrid: {kind: hybrid, recall: {budget_tokens: 300}}

readers:
  smol: {model: "local:HuggingFaceTB/SmolLM2-135M-Instruct"}
