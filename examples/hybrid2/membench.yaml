# `hybrid2` against `hybrid`, and the tuning splits that fit.py fits its weights to. See docs/explanation/results.md.
# `mirror` is a link to a folder of data files:
# - longmemeval/longmemeval_s.jsonl: the 499 records that hussainzs/Memoria holds, one a line. It lacks gpt4_7a0daae1.
# - beam/100K and beam/500K: all 20 and 35 folders of chats/100K and chats/500K in the authors' repository.
# - lifebench: the users leimingxuan and lumingqiang.
benchmarks:
  locomo: {tuning: 0.2}
  # The 101 questions that `tuning: 0.2` takes of all 500. This copy lacks one of the others.
  longmemeval-s: {format: longmemeval, path: mirror/longmemeval/longmemeval_s.jsonl, tuning: longmemeval-tuning.txt}
  beam-100k: {format: beam, path: mirror/beam/100K, tuning: 0.2}
  beam-500k: {format: beam, path: mirror/beam/500K, tuning: 0.2}
  lifebench: {format: lifebench, path: mirror/lifebench, tuning: 0.5}

systems:
  hybrid2-6000: {kind: hybrid2, recall: {budget_tokens: 6000}, benchmarks: &long [beam-100k, beam-500k, lifebench]}
  hybrid2-3500: {kind: hybrid2, recall: {budget_tokens: 3500}, benchmarks: locomo}
  hybrid2-1000: {kind: hybrid2, recall: {budget_tokens: 1000}, benchmarks: [locomo, longmemeval-s]}
  hybrid2-top50: {kind: hybrid2, recall: {k: 50}, benchmarks: longmemeval-s}  # for the rank of sessions
  hybrid2-top5: {kind: hybrid2, recall: {k: 5}, benchmarks: locomo}  # fits the small reader's 512 tokens

  hybrid-6000: {kind: hybrid, recall: {budget_tokens: 6000}, benchmarks: *long}
  hybrid-3500: {kind: hybrid, recall: {budget_tokens: 3500}, benchmarks: locomo}
  hybrid-1000: {kind: hybrid, recall: {budget_tokens: 1000}, benchmarks: [locomo, longmemeval-s]}
  hybrid-top50: {kind: hybrid, recall: {k: 50}, benchmarks: longmemeval-s}
  hybrid-top5: {kind: hybrid, recall: {k: 5}, benchmarks: locomo}

readers:
  small: {model: "local:google/flan-t5-small", max_tokens: 64, systems: [hybrid2-top5, hybrid-top5]}
