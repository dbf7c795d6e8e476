"""Granite Speech: a conformer with CTC heads, a projector and an LLM."""
