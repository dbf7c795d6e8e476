"""Any CTC or encoder-decoder model, on stock transformers."""
