"""Any accepted form of circuits, as one workload of blocks."""
