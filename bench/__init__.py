"""Speed benchmarks: `make bench`. docs/explanation/speed.md has the figures, and each file here its method.

Commands run as processes of their own, in new projects with nothing cached but model weights. Times are wall-clock.
Each figure is appended, with the machine's load, to .membench/bench/results.jsonl. A missed target fails nothing.
"""
