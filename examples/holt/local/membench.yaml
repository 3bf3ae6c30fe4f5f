# Holt's two rounds with no key and no server: keyword recall, a small reader, and the model-free scores.
# Both rounds are locked in splits/. `mirror` is a folder of data files; see ../README.md.
benchmarks:
  longmemeval-s: {format: longmemeval, path: mirror/longmemeval/longmemeval_s_tuning.json.gz, tuning: 1}
  longmemeval-oracle: {tuning: 0.2}
  locomo: {question_types: &answerable [multi-hop, temporal, open-domain, single-hop]}
  beam-100k: {format: beam, path: mirror/beam/100K}
  beam-500k: {format: beam, path: mirror/beam/500K}
  # Evidence recall is cheap, so it covers every question. The reader gets seeded samples of the two larger sets.
  oracle-sample: {dataset: longmemeval-oracle, tuning: 0.2, sample: 50}
  locomo-sample: {dataset: locomo, question_types: *answerable, sample: 50}

systems:
  tight:
    kind: holt
    ingest: &keywords {embedder: null}
    recall: {k: 8, budget_chars: 10000, neighbour_chars: 2000, user_boost: 1}
    benchmarks: [longmemeval-s]
  medium:
    kind: holt
    ingest: *keywords
    recall: {k: 10, budget_chars: 16000, neighbour_chars: 2000, user_boost: 1}
    benchmarks: [longmemeval-s]
  holt:
    kind: holt
    ingest: *keywords
    recall: {k: 32, budget_chars: 24000, neighbour_chars: 250, user_boost: 1.15}  # round 1: 16, 24000, 2000, 1

tune:
  holt: {}  # the default grid of a `holt` system is Holt's 96 settings

readers:
  # It reads 512 tokens, so it sees only the passages that rank highest.
  small:
    model: local:google/flan-t5-small
    max_tokens: 64
    systems: [holt]
    benchmarks: [longmemeval-s, oracle-sample, locomo-sample, beam-100k, beam-500k]
