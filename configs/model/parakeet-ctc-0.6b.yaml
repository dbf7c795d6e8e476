id: nvidia/parakeet-ctc-0.6b
