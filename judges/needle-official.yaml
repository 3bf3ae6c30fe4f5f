format: 1
source: The prompt of Chroma's needle experiments, word for word.
licence: MIT
metric: accuracy
verdicts: {true: 1, false: 0}
fence: false
download:
  url: https://raw.githubusercontent.com/chroma-core/context-rot/10913463bc33f5435b396054d923616bb7ce4eb2/experiments/niah_extension/evaluate/evaluate_niah_extension.py
  sha256: db5d88384b1f16197495de2ba56220644c58d20d3d15c8408de9cc5aedb81150
  size: 3432
  variable: DEFAULT_PROMPT
  prompts: [default]
  slots: {question: "{question}", gold: "{correct_answer}", reply: "{output}"}
