"""What trackers put in a table besides the use of apps: websites, states and other counts.

The lists of words are model-labelled. They need not be complete, since the shape of a row gives
most of these away in any language.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from peer.usage import names
from peer.usage.readers.layout import APP_USAGE, RESCUETIME, STAYFREE, Row, heading, line_of_text

NOT_AN_APP = re.compile(
    r"(grand |sub)?totals?( usage| time)?:?|sum|device unlocks|screen (on|off)( \(.*\))?"
    r"|(activity|notification) history (en|dis)abled|device (boot|shutdown)|```"
    r"|notification (posted|removed) \(.*\)",
    re.IGNORECASE,
)

_HOST = r"([\w-]+\.)+(?!exe\b)([^\W\d_]{2,}|xn--\w+)"
_ANY_SITE = re.compile(
    rf"(?!(com|org|net)\.)({_HOST}|[\d.]{{7,}}|localhost|[\w.]+:\d+)(:\d+)?(/.*)?"
)
_SURE_SITE = re.compile(
    rf"\w+://.*|www\.{_HOST}(/.*)?|(?!(com|org|net)\.)([\w-]+\.){{2,}}(com|org|net|edu|gov)(/.*)?",
    re.IGNORECASE,
)
_SCREEN = re.compile(
    r"screen|[eé]cran|ecrã|bildschirm|display|pantalla|schermo|tela|scherm|ekran|[эе]кран|sk[äæ]rm"
    r"|skjerm|näytt|obrazovk|képerny|layar|màn hình|οθόνη|屏|螢幕|画面|화면|หน้าจอ|شاشة|מסך|स्क्रीन"
    r"|device|appareil|gerät|dispositivo|apparaat|urządzeni|устройств|cihaz|设备|裝置|端末|기기",
    re.IGNORECASE,
)
_STATE = re.compile(
    r"\b(on|off|an|aus|ein|aan|uit|av|på|bật|tắt|mati|nyala|aç\u0131k|kapal\u0131)\b|allum|éteint|arrêt"
    r"|geschaltet|herunter|encendid|apagad|acces[oa]|spent|ligad|w[ył]+ączon|вкл|выкл|увімк|вимк"
    r"|[开关開關]|オン|オフ|켜|꺼",
    re.IGNORECASE,
)
_QUALIFIED = re.compile(r"(.+?)\s*[(\uff08](.+)[)\uff09]")
_RECEIVED = re.compile(r"notif|benachricht|mitteilung|melding|powiadom|уведомл|通知|알림|unlock")
_OPENED = re.compile(r"count|launch|open|session")


def signed(rows: Sequence[Row]) -> str | None:
    """The tracker that a closing line names, whatever the headings are."""
    closing = " ".join(map(line_of_text, rows[-2:]))
    return next((name for name in (STAYFREE, APP_USAGE) if name in closing), None)


@lru_cache(maxsize=4096)
def website(name: str, tracker: str, device: str) -> str | None:
    """The host, if a row is about a website. Booking.com, with its capital, is an app."""
    lists_sites = tracker in (RESCUETIME, STAYFREE)
    in_browser = tracker == STAYFREE and is_browser(device)
    plausible = lists_sites and name == name.lower() and _ANY_SITE.fullmatch(name)
    if in_browser or plausible or _SURE_SITE.fullmatch(name):
        return name.split("://")[-1].partition("/")[0] or "website"
    return None


def is_browser(device: str) -> bool:
    return "extension" in device.casefold()


def states(longest: Mapping[str, float]) -> set[str]:
    """The names in App Usage's log that are no apps, given the longest session of each.

    A notification or a start of the phone takes no time. The screen's states are several names
    that each come with the same remarks in brackets, such as locked and unlocked.
    """
    remarks = defaultdict(set)
    for found in filter(None, map(_QUALIFIED.fullmatch, longest)):
        remarks[found[1]].add(found[2])
    shared = {remark for own in remarks.values() if len(own) > 1 for remark in own}
    stems = {stem for stem, own in remarks.items() if own & shared}
    timed = {_stem(name) for name, seconds in longest.items() if seconds}
    return {
        name
        for name, seconds in longest.items()
        if not seconds
        or (
            (
                (_SCREEN.search(name) and _STATE.search(name))
                or _is_screen(_stem(name), stems & timed)
            )
            and not names.is_listed(names.key(_stem(name)))
        )
    }


def launch_sheets(sheets: Iterable[str]) -> list[str]:
    """Of StayFree's sheets of plain counts, those that count launches. They come first."""
    possible = [name for name in sheets if not counts_other_things(name)]
    return [name for name in possible if _OPENED.search(heading(name))] or possible[:1]


def counts_other_things(sheet: str) -> bool:
    return bool(_RECEIVED.search(heading(sheet)))


def _stem(name: str) -> str:
    return found[1] if (found := _QUALIFIED.fullmatch(name)) else name


def _is_screen(stem: str, stems: set[str]) -> bool:
    """`Screen on` and `Screen off` begin alike or end alike; two apps that were cloned do not."""
    others = (_ends(other) for other in stems - {stem})
    return stem in stems and any(_ends(stem) & ends for ends in others)


def _ends(name: str) -> set[tuple[int, str]]:
    """The first and last word, or pair of characters in a script with no spaces."""
    words = name.split() if name.isascii() or " " in name else [name[:2], name[-2:]]
    return {(0, words[0]), (-1, words[-1])}
