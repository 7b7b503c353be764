"""Keys of the right shapes, put together at run time so that no file of the project holds one."""

import string
from random import Random

ALPHANUMERIC = string.ascii_letters + string.digits


def filler(length, alphabet=ALPHANUMERIC, seed=0):
    return "".join(Random(f"{length} {seed}").choices(alphabet, k=length))


def private_key(kind="RSA "):
    fence = "-" * 5
    lines = [filler(64, seed=seed) for seed in range(4)]
    return "\n".join([f"{fence}BEGIN {kind}PRIVATE KEY{fence}", *lines, "Ab3=", f"{fence}END {kind}PRIVATE KEY{fence}"])


TOKEN = "gh" + "p_" + filler(36)
API_KEY = "-".join(["sk", "ant", "api03", filler(40), filler(50)])
SHAPES = [
    ("a GitHub token", TOKEN),
    ("a GitHub token", "_".join(["github", "pat", filler(22), filler(59)])),
    ("an API key", API_KEY),
    ("an API key", "sk" + "-" + filler(48)),
    ("an API key", "-".join(["sk", "proj", filler(100)])),
    ("an AWS key", "AK" + "IA" + filler(16, string.ascii_uppercase + "234567")),
    ("a GitLab token", "gl" + "pat-" + filler(20)),
    ("a Google API key", "AI" + "za" + filler(35)),
    ("a Slack token", "-".join(["xo" + "xb", filler(12, string.digits), filler(13, string.digits), filler(24)])),
    ("a Stripe key", "_".join(["sk", "live", filler(24)])),
    ("an access token", "hf" + "_" + filler(34)),
    ("a signed token (JWT)", ".".join(["ey" + "J" + filler(30), "ey" + "J" + filler(50), filler(43)])),
    ("a private key", private_key()),
    ("a private key", private_key("OPENSSH ").replace("\n", "\n  > ")),
    ("a private key", private_key("").replace("\n", "\\n")),
]
