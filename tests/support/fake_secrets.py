"""Made-up credentials, built at run time so that no committed string resembles a real one."""

import random
import string

ALPHANUMERIC = string.ascii_letters + string.digits


def generate_text(length, alphabet=ALPHANUMERIC, seed=0):
    return "".join(random.Random(f"{length}/{seed}").choices(alphabet, k=length))


def generate_private_key():
    label = " ".join(["PRIVATE", "KEY"])
    lines = [*(generate_text(64, seed=index) for index in range(6)), generate_text(18) + "=="]
    return "\n".join([f"-----BEGIN {label}-----", *lines, f"-----END {label}-----\n"])
