format: 1
source: The Mem0 paper's prompt, word for word. LoCoMo's own authors score by F1 and have no judge.
licence: Apache-2.0
metric: accuracy
json_key: label
verdicts: {CORRECT: 1, WRONG: 0, INCORRECT: 0}
fence: false
prompts:
  abstention: null
download:
  url: https://raw.githubusercontent.com/mem0ai/mem0/aae5989e78a6188b3b047c104d960c9ad0927e75/evaluation/metrics/llm_judge.py
  sha256: ac2e242f6ea0b817ba1b229ff9e5271f6846b7b8a9aefa8a5a5a81ea58df3b3c
  size: 4872
  variable: ACCURACY_PROMPT
  prompts: [default]
  slots: {question: "{question}", gold: "{gold_answer}", reply: "{generated_answer}"}
