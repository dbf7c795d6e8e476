"""What may be compared with what, and what the comparisons show. `bench.report` renders it."""
