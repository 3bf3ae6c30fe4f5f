"""What a person does to a project: plan, run, lock, export, regrade and clean."""
