"""NVIDIA's Parakeet: a FastConformer under a CTC head or a transducer."""
