"""What Keras 2 and Keras 3 each make of a single layer: its arguments, its numbers and where its weights are."""
