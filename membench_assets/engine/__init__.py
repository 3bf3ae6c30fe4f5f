"""What any asset is: its recipe, manifest, state and step. It knows no benchmark and no system."""
