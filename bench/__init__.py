"""Speed benchmarks: `make bench`. docs/speed.md has the method and the figures."""
