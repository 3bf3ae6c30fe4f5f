# This project makes the tables of docs/results.md for chats with an assistant: evidence recall on LongMemEval-S's
# 101 tuning questions, and on BEAM, which is wholly held out.
# `mirror` is a link to a folder of data files. docs/results.md says what it holds.
benchmarks:
  longmemeval-s: {format: longmemeval, path: mirror/longmemeval/longmemeval_s_tuning.json.gz, tuning: 1}
  beam-100k: {format: beam, path: mirror/beam/100K}
  beam-500k: {format: beam, path: mirror/beam/500K}

systems:
  oracle: {kind: oracle, recall: {budget_tokens: 6000}}
  bm25: {kind: bm25, recall: {budget_tokens: 6000}}
  holt-keywords: {kind: holt, ingest: {embedder: null}, recall: {budget_tokens: 6000}}
  hybrid: {kind: hybrid, recall: {budget_tokens: 6000}}

  # These embed every turn, which takes about 45 minutes of one core on LongMemEval. Drop `benchmarks` to run it.
  embedding: {kind: embedding, recall: {budget_tokens: 6000}, benchmarks: &beam [beam-100k, beam-500k]}
  rlm: {kind: rlm, recall: {budget_tokens: 6000}, benchmarks: *beam}
  holt: {kind: holt, recall: {budget_tokens: 6000}, benchmarks: *beam}

  bm25-3000: {kind: bm25, recall: {budget_tokens: 3000}, benchmarks: &tuning [longmemeval-s]}
  holt-keywords-3000: {kind: holt, ingest: {embedder: null}, recall: {budget_tokens: 3000}, benchmarks: *tuning}
  hybrid-3000: {kind: hybrid, recall: {budget_tokens: 3000}, benchmarks: *tuning}
