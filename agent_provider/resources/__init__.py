"""The Pulumi adapter: resources for the program, providers for the host, and what the two store."""
