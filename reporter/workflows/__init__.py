"""What the public calls do. Only here do MLflow, the pipeline and sign-off meet."""
