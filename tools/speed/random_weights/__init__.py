"""Stand-ins for models that cannot be downloaded: random weights at the real shapes, held to realistic answers."""
