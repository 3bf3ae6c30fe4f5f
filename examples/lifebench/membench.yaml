# Evidence recall on two of LifeBench's users: one to tune on, and one held out. docs/results.md has the table.
# `mirror` is a link to a folder of data files. docs/results.md says what it holds.
benchmarks:
  lifebench: {format: lifebench, path: mirror/lifebench, tuning: 0.5}

systems:
  oracle: {kind: oracle, recall: &budget {budget_tokens: 6000}}
  bm25: {kind: bm25, recall: *budget}
  embedding: {kind: embedding, recall: *budget}
  rlm: {kind: rlm, recall: *budget}
  holt: {kind: holt, recall: *budget}
  hybrid: {kind: hybrid, recall: *budget}
