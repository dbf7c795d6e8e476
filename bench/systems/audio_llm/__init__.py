"""What the families share that put an encoder's output in the prompt of an LLM, which their processor writes."""
