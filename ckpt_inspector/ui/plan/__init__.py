"""The plan that fits a checkpoint to a model, to be read and edited before it is applied."""
