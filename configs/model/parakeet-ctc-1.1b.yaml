id: nvidia/parakeet-ctc-1.1b
