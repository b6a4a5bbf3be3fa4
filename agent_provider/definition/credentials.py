"""Which of the connector's parameters are secrets."""

import re

_CREDENTIAL = re.compile(r"(password|passcode|passphrase|pwd|secret|privatekey(raw)?|(?<!outbound)token)$")


def is_credential(parameter: str) -> bool:
    name = parameter.lower().replace("_", "")
    return name != "passcodeinpassword" and bool(_CREDENTIAL.search(name))
