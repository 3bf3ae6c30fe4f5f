"""One plain function for each stage. They take and return objects, and know nothing of Dagster."""
