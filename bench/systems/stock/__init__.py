"""Models on stock transformers, and the calls that packed families are held to."""
