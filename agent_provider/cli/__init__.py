"""The `cortex-agents` command."""
