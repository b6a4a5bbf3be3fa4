"""Where a stack keeps its connection, and which of the connector's parameters are secrets."""

import re

# The only namespace whose keys reach the provider fresh on refresh and destroy.
CONNECTION_KEY = "pulumi-python:snowflake"

_CREDENTIAL = re.compile(r"(password|passcode|passphrase|pwd|secret|privatekey(raw)?|(?<!outbound)token)$")


def is_credential(parameter: str) -> bool:
    name = parameter.lower().replace("_", "")
    return name != "passcodeinpassword" and bool(_CREDENTIAL.search(name))
