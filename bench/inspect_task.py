"""Has Inspect AI answer and grade the prompts in `prompts.json`. Run by its own Python: URL CONNECTIONS."""

import json
import sys
from pathlib import Path

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig, get_model
from inspect_ai.scorer import model_graded_qa

url, connections = sys.argv[1], int(sys.argv[2])
config = GenerateConfig(max_connections=connections)
model = get_model("openai/reader", base_url=url, api_key="none", config=config, responses_api=False)
prompts = json.loads(Path("prompts.json").read_text())
# Like membench's judge, the grader gets the question without the context.
samples = [Sample(text, target="reference", metadata={"query": text.rpartition("Question: ")[2]}) for text in prompts]
template = "Question: {query}\nReference answer: {criterion}\nReply: {answer}\n\n{instructions}"
task = inspect_ai.Task(samples, scorer=model_graded_qa(template))
[log] = inspect_ai.eval(task, model, display="none", log_dir="inspect-logs", max_connections=connections)
if log.status != "success" or log.results.completed_samples != len(samples):
    sys.exit(f"Inspect ended with {log.status}: {log.error}")
