"""Coverage-guided fuzzing, outside CI, of every decoder or of forged mail. It stops by itself.

./run uv pip install --python .venv atheris
./run python tests/fuzz.py decoders -max_total_time=300
./run python tests/fuzz.py mail -max_total_time=300
"""

import sys
import tempfile
from pathlib import Path

import atheris

OURS = ["protocol", "peer", "ppmars", "ppmars_transport", "edge_sp", "base58"]

with atheris.instrument_imports(include=OURS):
    import forging
    import fuzzing

SEEDS = {
    "decoders": fuzzing.corpus(),
    "mail": {forging.forged: [bytes([byte]) * 64 for byte in range(0, 256, 5)]},
}[sys.argv.pop(1)]
TARGETS = list(SEEDS)


def feed(data):
    if data:
        TARGETS[data[0] % len(TARGETS)](data[1:])


with tempfile.TemporaryDirectory() as folder:
    for choice, target in enumerate(TARGETS):
        for number, valid in enumerate(SEEDS[target]):
            Path(folder, f"{choice}-{number}").write_bytes(bytes([choice]) + valid)
    atheris.Setup([*sys.argv, "-timeout=60", "-max_len=8192", folder], feed)
    atheris.Fuzz()
