id: nvidia/parakeet-rnnt-0.6b
