"""Decoding methods, each written once for all families and both engines."""
