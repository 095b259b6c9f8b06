"""Encrypting a full query, beside HEU's ZPaillier and stock phe, all at 3072 bits.

    pip install sf-heu
    python benchmarks/query_encryption.py

Each figure is the median of several turns. Keys and their tables are made beforehand.
"""

import random
import statistics
import time

from heu import phe as heu

from protocol.limits import CATALOGUE
from protocol.scoring.layouts import Scoring
from protocol.scoring.similarity import QUERY_BOUND
from sharing.paillier import KEY_BITS, PrivateKey

query = [random.randint(0, QUERY_BOUND) for _ in range(CATALOGUE)]
key, layout = PrivateKey(), Scoring(CATALOGUE, 99)
theirs = heu.setup(heu.SchemaType.ZPaillier, KEY_BITS).encryptor()

contenders = {
    "ppmars": lambda: layout.encrypt(key, query),
    "HEU ZPaillier": lambda: [theirs.encrypt_raw(entry) for entry in query],
    "phe": lambda: [key.phe.public_key.encrypt(entry) for entry in query],
}
seconds = {name: [] for name in contenders}
for _ in range(5):
    for name, encrypt in contenders.items():
        start = time.process_time()
        encrypt()
        seconds[name].append(time.process_time() - start)
for name, turns in seconds.items():
    print(f"{name:14} {1e3 * statistics.median(turns) / len(query):6.2f} ms an entry")
