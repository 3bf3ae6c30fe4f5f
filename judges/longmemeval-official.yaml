format: 1
source: The five prompts of LongMemEval's authors, word for word.
licence: MIT
metric: accuracy
verdicts: {yes: 1, no: 0}
fence: false
download:
  url: https://raw.githubusercontent.com/xiaowu0162/LongMemEval/9e0b455f4ef0e2ab8f2e582289761153549043fc/src/evaluation/evaluate_qa.py
  sha256: ecce9c4c79dc89d99534ac17b383a5cbb5b9f0c69ee98adaf0684742e3d95251
  size: 7436
  variable: template
  prompts: [default, temporal-reasoning, knowledge-update, single-session-preference, abstention]
  slots: {question: "{}", gold: "{}", reply: "{}"}
