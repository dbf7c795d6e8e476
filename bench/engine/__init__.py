"""Packing, the cache, the scheduler, the searches, graphs and ops. It names no model."""
