"""`membench board`: a static site that ranks the results of many bundles."""
