"""Takes a whole model from Keras 2 to Keras 3, or back. One walk gives both the findings and the edit."""
