"""Granite's CTC-only model, TurboCTC."""
