# A draft that fails the gate goes straight to AR search. decoding.ctc_threshold sets the gate.
method: speculative
confidence_threshold: 2
