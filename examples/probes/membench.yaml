# Recall and leaks on generated probes, which need no download. docs/explanation/results.md has the result.
benchmarks:
  timeline-probes:

systems:
  oracle: {kind: oracle, recall: &budget {budget_tokens: 100}}
  full: {kind: full}
  bm25: {kind: bm25, recall: *budget}
  embedding: {kind: embedding, recall: *budget}
  rlm: {kind: rlm, recall: *budget}
  holt: {kind: holt, recall: *budget}
  hybrid: {kind: hybrid, recall: *budget}
