# facebook/omniASR-LLM-7B-v2, converted for transformers.
id: hf-audio/omniasr-llm-7b-v2
