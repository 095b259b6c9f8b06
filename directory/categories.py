"""Our categories, how the sources' own map onto them, and the words that give an app away."""

import re
from collections.abc import Iterable

from peer.directory import SENSITIVE

HARMLESS = frozenset(
    {"browser", "messaging", "mail", "social", "video", "music", "photos", "design", "reading"}
    | {"news", "learning", "office", "notes", "files", "security", "network", "development"}
    | {"assistant", "games", "sports", "travel", "weather", "shopping", "food", "home"}
    | {"utilities", "system"}
)

CASKFLOW = {
    "developerTools": "development",
    "browsers": "browser",
    "communication": "messaging",
    "productivity": "office",
    "utilities": "utilities",
    "designGraphics": "design",
    "audioMusic": "music",
    "videoMedia": "video",
    "games": "games",
    "securityPrivacy": "security",
    "financeCrypto": "finance",
    "cloudStorage": "files",
    "scienceEducation": "learning",
    "menuBar": "utilities",
    "officeTools": "office",
    "screensaverWallpaper": "system",
    "ai": "assistant",
}

# The most telling first: an app takes the first of these that it has.
FREEDESKTOP = {
    theirs: ours
    for ours, names in [
        ("finance", "Finance Economy"),
        ("health", "MedicalSoftware Accessibility"),
        ("religion", "Spirituality"),
        ("adult", "Adult"),
        ("games", "Game"),
        ("browser", "WebBrowser"),
        ("mail", "Email"),
        ("messaging", "InstantMessaging Chat IRCClient Telephony VideoConference"),
        ("news", "News Feed"),
        ("photos", "Photography"),
        ("development", "Development TerminalEmulator TextEditor"),
        ("files", "FileManager FileTransfer P2P Archiving Compression FileTools"),
        ("security", "Security"),
        ("notes", "Calendar"),
        ("travel", "Maps"),
        ("learning", "Education Science Dictionary"),
        ("music", "Audio Music Midi"),
        ("video", "Video AudioVideo"),
        ("office", "Office"),
        ("design", "Graphics Engineering Electronics"),
        ("network", "Network HamRadio"),
        ("system", "Settings"),
        ("utilities", "Utility System"),
    ]
    for theirs in names.split()
}

_WORDS = {
    "dating": r"(?<!up)(?<!vali)dating|hookup|flirt|lgbt|\bqueer|lesbian|\bgay\b|matrimon",
    "health": r"health|medic(al|ation|ine)|pharma|diabet|glucose|pregnan|fertilit|ovulat|menstr"
    r"|period.?(track|cal)|therap(y|ie|ist|eut)|anxiety|depress|sober|calorie|\b(hiv|adhd|cpap|dicom|diet)\b"
    r"|fitness|workout|meditat|mindful|\bpatient|dyslex|\bclinic|hospital(?!ity)|nutrition|\byoga\b",
    "religion": r"bible|biblia|biblical|quran|koran|torah|siddur|prayer|muslim|islam|church"
    r"|catholic|gospel|buddh(a|is)|scripture|worship|astrolog|horoscop|\btarot",
    "politics": r"politic|democrat|republican|\belection",
    "adult": r"porn|hentai|(?<!mi)xxx|xvideos\b|xnxx|xhamster|erotic|nsfw|\b(sexy?|adult)\b"
    r"|ehviewer|casino|pokerstars|gambl|betting|booru|cannabis",
    "finance": r"(?<!power)(?<!power )bank|\bbanc[ao]|banque|wallet|budget|financ|bitcoin|ethereum"
    r"|crypto.?currenc|blockchain|\b(tax|taxes|loans?|forex|trading|stocks)\b|insurance|accounting"
    r"|\binvest(ing|ment|or)",
    "jobs": r"\bjob.?(search|seek|board|hunt)|\bcareers?\b|resume.?(build|mak)",
}
_PATTERNS = {category: re.compile(words, re.IGNORECASE) for category, words in _WORDS.items()}


def by_words(text: str) -> str | None:
    """The sensitive category that a name or a description points to, if any."""
    return next((name for name, words in _PATTERNS.items() if words.search(text)), None)


def choose(opinions: Iterable[str | None]) -> str | None:
    """The first sensitive category, or failing that the first."""
    return min(filter(None, opinions), key=lambda one: one not in SENSITIVE, default=None)
