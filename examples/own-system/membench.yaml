# Two systems of your own against a built-in one. Start `python server.py` first.
benchmarks:
  sample: {format: locomo, path: ../../data/sample.json}

systems:
  rag: {kind: "rag:PlainRag", recall: {budget_tokens: 300}}
  served: {kind: http, base_url: "http://127.0.0.1:8765", version: "1", recall: {budget_tokens: 300}}
  bm25: {recall: {budget_tokens: 300}}
