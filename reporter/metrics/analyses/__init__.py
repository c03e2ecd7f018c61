"""What is worked out beside the metrics: baselines, slices, drift, comparisons and the figures' data."""
