"""Rendering of what `bench.analysis` finds: terminal tables, Markdown, LaTeX, CSV, figures and the page."""
