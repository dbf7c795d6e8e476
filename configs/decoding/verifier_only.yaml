# The verifier checks every draft. decoding.confidence_threshold sets how strictly.
method: speculative
ctc_threshold: -1
