name: cortex-agents
description: Snowflake Cortex Agents, kept as files
runtime:
  name: python
  options:
    toolchain: pip
    virtualenv: .venv
stackConfigDir: stacks
