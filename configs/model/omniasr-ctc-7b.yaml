# facebook/omniASR-CTC-7B-v2, converted for transformers.
id: hf-audio/omniasr-ctc-7b-v2
