"""What this package does to its process: tuning, a second process for documents, and a way out of a fork."""
