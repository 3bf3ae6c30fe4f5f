# All of LoCoMo: conv-43 and conv-44 to tune on, and eight cases held out. See docs/explanation/results.md.
# splits/ is in format 1, which kept no scores, so a run computes them again and the tables say so.
benchmarks:
  locomo: {tuning: 0.2}

systems:
  none: {kind: none}
  full: {kind: full}
  oracle: {kind: oracle}

  bm25: {kind: bm25, recall: {budget_tokens: 3500}}
  embedding: {kind: embedding, recall: {budget_tokens: 3500}}
  rlm: {kind: rlm, recall: {budget_tokens: 3500}}
  holt: {kind: holt, recall: {budget_tokens: 3500}}
  hybrid: {kind: hybrid, recall: {budget_tokens: 3500}}

  bm25-1000: {kind: bm25, recall: {budget_tokens: 1000}}
  embedding-1000: {kind: embedding, recall: {budget_tokens: 1000}}
  rlm-1000: {kind: rlm, recall: {budget_tokens: 1000}}
  holt-1000: {kind: holt, recall: {budget_tokens: 1000}}
  hybrid-1000: {kind: hybrid, recall: {budget_tokens: 1000}}

  hybrid-top5: {kind: hybrid, recall: {k: 5}}  # a context that fits the small reader's 512 tokens

readers:
  small: {model: "local:google/flan-t5-small", max_tokens: 64, systems: [none, oracle, hybrid-top5]}
