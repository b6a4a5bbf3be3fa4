"""A stand-in for a Snowflake account that the real connector talks to over loopback.

It knows agents and semantic views only, and runs no language model. It imports nothing from the rest of the
package, so that a mistake in the provider cannot cancel itself out here.
"""

from agent_provider.emulator.answers import Reply
from agent_provider.emulator.script import Fault, Latency, Readings, Script, SetupError
from agent_provider.emulator.server import Emulator

__all__ = ["Emulator", "Fault", "Latency", "Readings", "Reply", "Script", "SetupError"]
