"""What draftbench is timed against. The product imports none of it."""
