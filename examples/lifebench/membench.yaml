# Evidence recall on two of LifeBench's users, with no setting changed for it. See docs/explanation/results.md.
# `mirror` is a link to a folder whose lifebench/ has leimingxuan, to tune on, and lumingqiang, who is held out.
benchmarks:
  lifebench: {format: lifebench, path: mirror/lifebench, tuning: 0.5}

systems:
  oracle: {kind: oracle, recall: &budget {budget_tokens: 6000}}
  bm25: {kind: bm25, recall: *budget}
  embedding: {kind: embedding, recall: *budget}
  rlm: {kind: rlm, recall: *budget}
  holt: {kind: holt, recall: *budget}
  hybrid: {kind: hybrid, recall: *budget}
