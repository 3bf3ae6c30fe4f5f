"""One file for each kind of asset, and the graph that joins them."""
