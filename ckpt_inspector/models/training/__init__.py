"""What Transformers' Trainer and Accelerate save beside a model, to resume its training."""
