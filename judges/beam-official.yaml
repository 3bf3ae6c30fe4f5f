format: 1
source: The prompt of BEAM's authors, word for word. Unlike their script, membench fills in the question and keeps half marks.
licence: None is stated at this commit.
metric: nugget_score
each: nugget
pass_at: 0.5
json_key: score
verdicts: {1: 1, 0.5: 0.5, 0: 0}
fence: false
download:
  url: https://raw.githubusercontent.com/mohammadtavakoli78/BEAM/b2a3ee8ba12d68f83143dda191097dc3e028ddd3/src/prompts.py
  sha256: 2f630cc983ab0c34cfa80b1b4d340f5b51a9b4a3baa5af8aea9503c585eda06a
  size: 633462
  variable: unified_llm_judge_base_prompt
  prompts: [default]
  slots: {question: "<question>", nugget: "<rubric_item>", reply: "<llm_response>"}
