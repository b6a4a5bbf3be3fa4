import base64
import hashlib
from functools import cache

from cryptography.hazmat.primitives import serialization as ser
from cryptography.hazmat.primitives.asymmetric import rsa


@cache
def _key(name):
    return rsa.generate_private_key(65537, 2048)


def pem(name="first", passphrase=None):
    encryption = ser.BestAvailableEncryption(passphrase.encode()) if passphrase else ser.NoEncryption()
    return _key(name).private_bytes(ser.Encoding.PEM, ser.PrivateFormat.PKCS8, encryption).decode()


def fingerprint(name="first"):
    public = _key(name).public_key().public_bytes(ser.Encoding.DER, ser.PublicFormat.SubjectPublicKeyInfo)
    return f"SHA256:{base64.b64encode(hashlib.sha256(public).digest()).decode()}"
