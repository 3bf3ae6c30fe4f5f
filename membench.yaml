# A small, model-written benchmark in LoCoMo's format. For the real one, put `locomo: {tuning: 0.2}` in its place.
benchmarks:
  sample: {format: locomo, path: data/sample.json, tuning: 0.4}

systems:
  none: {kind: none}
  full: {kind: full}
  oracle: {kind: oracle}
  bm25: {kind: bm25, recall: {budget_tokens: 150}}
  embedding: {kind: embedding, recall: {budget_tokens: 150}}
  hybrid: {kind: hybrid, recall: {budget_tokens: 150}}
  hybrid2: {kind: hybrid2, recall: {budget_tokens: 150}}

readers:
  small: {model: "local:google/flan-t5-small"}

# With a key in .env, a model can grade as well:
# judges:
#   strong: {model: "anthropic:claude-opus-5-5"}
