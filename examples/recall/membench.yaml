# Evidence recall on chats with an assistant. BEAM is wholly held out. See docs/explanation/results.md.
# splits/ is in format 1, which kept no scores, so a run computes them again and the tables say so.
# `mirror` is a link to a folder of data files:
# - longmemeval/longmemeval_s_tuning.json.gz: the 101 records that `tuning: 0.2` selects of the whole download.
# - beam/100K/1, 5 and 15, and beam/500K/6: those folders of chats/ in the authors' repository.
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
