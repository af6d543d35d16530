"""Model files: the container, the schemas and the migrations."""
