"""Opens CSV, JSON, Excel and Parquet files, and frames."""
