"""Coverage-guided fuzzing of every decoder, outside CI. It stops by itself.

./run uv pip install --python .venv atheris
./run python tests/fuzz.py -max_total_time=300
"""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["protocol", "peer", "ppmars", "edge_sp", "base58"]):
    import fuzzing


def feed(data):
    if data:
        fuzzing.TARGETS[data[0] % len(fuzzing.TARGETS)](data[1:])


with tempfile.TemporaryDirectory() as folder:
    for choice, target in enumerate(fuzzing.TARGETS):
        for number, valid in enumerate(fuzzing.corpus()[target]):
            Path(folder, f"{choice}-{number}").write_bytes(bytes([choice]) + valid)
    atheris.Setup([*sys.argv, "-timeout=10", "-max_len=8192", folder], feed)
    atheris.Fuzz()
