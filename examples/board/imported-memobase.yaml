# The answers and grades in memodb-io/memobase. The model is the default in its scripts.
benchmarks:
  locomo: {}
imports:
  memobase: {benchmark: locomo, path: mirror/published/memobase/memobase_eval_0710_3000.json.gz, model: gpt-4o}
