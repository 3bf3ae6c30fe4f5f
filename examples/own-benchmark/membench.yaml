benchmarks:
  tickets:
    format: "my_loader:Tickets"
    path: tickets.txt
    question_type: billing-and-repairs
    scorers: {"my_scorer:SameNumber": {main: true, tolerance: 0.5}}

systems:
  bm25: {recall: {k: 2}}

readers:
  small: {model: "local:google/flan-t5-small"}
