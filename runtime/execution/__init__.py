"""Running tasks: threads, clusters, budgets and checkpoints."""
