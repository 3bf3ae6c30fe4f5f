# The runs in dial481/locomo-audit that give the reader the whole history.
benchmarks:
  locomo: {}
imports:
  full-context-short:
    {benchmark: locomo, path: mirror/published/locomo-audit/full_context_gpt-4o-mini-memos.json.gz, model: gpt-4o-mini}
  full-context-steps:
    {benchmark: locomo, path: mirror/published/locomo-audit/full_context_gpt-4.1-mini-cot.json.gz, model: gpt-4.1-mini}
