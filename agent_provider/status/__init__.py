"""The work of `cortex-agents status`: how a stack's agents compare with their files."""
