"""A deployed agent: the labels that we keep on it, one picture of it, and what people have changed. All pure."""
