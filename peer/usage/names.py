"""One name per app."""

import hashlib
import unicodedata


def canonical(name: str) -> str | None:
    text = unicodedata.normalize("NFC", "".join(filter(str.isprintable, name))).strip()
    if len(raw := text.encode()) > 120:
        text = raw[:111].decode(errors="ignore") + "~" + hashlib.sha256(raw).hexdigest()[:8]
    return text or None


def label(app: str) -> str:
    return app
