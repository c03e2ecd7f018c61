"""Notes what a training script fits, predicts and evaluates, and tells which predictions are its final ones."""
