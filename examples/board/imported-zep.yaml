# The answers and grades in getzep/zep-papers. The model is the one in its scripts.
benchmarks:
  locomo: {}
imports:
  zep: {benchmark: locomo, path: mirror/published/zep/zep_locomo_grades.json.gz, model: gpt-4o-mini}
