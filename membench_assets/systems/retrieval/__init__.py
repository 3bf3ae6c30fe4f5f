"""The parts that search systems are built from."""
