"""A table in chunks: in memory, spilled to disk, or in Spark."""
