"""Files: atomic writes, hashes, manifests, downloads and vectors."""
