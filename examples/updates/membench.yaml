# Two benchmarks in which facts change. They label no evidence, so a small reader answers from each system's recall.
# Nothing is tuned, so there is no split. See docs/explanation/results.md.
# `mirror` is a link to a folder with 8 contexts of PersonaMem's 32k set in personamem/, and the 6k and 32k rows of
# conflict resolution in memoryagentbench/.
benchmarks:
  memoryagentbench: {format: memoryagentbench, path: mirror/memoryagentbench, per_type: 25}
  personamem: {format: personamem, path: mirror/personamem}

systems:
  none: {kind: none}
  full: {kind: full}  # as much as the reader's window takes
  bm25: {kind: bm25, recall: &budget {budget_tokens: 300}}
  embedding: {kind: embedding, recall: *budget}
  rlm: {kind: rlm, recall: *budget}
  holt: {kind: holt, recall: *budget}
  hybrid: {kind: hybrid, recall: *budget}

readers:
  small: {model: "local:google/flan-t5-small", max_tokens: 32, benchmarks: [memoryagentbench]}
  # PersonaMem's options alone can pass the 512 tokens that this model was trained on.
  small-1k: {model: "local:google/flan-t5-small", max_tokens: 256, max_context: 1100, benchmarks: [personamem]}
