"""What a folder means: weights with their config, tokenizer and other companions, as one checkpoint."""
