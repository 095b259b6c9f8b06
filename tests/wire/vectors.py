"""Writes vectors.json: `./run python tests/wire/vectors.py`.

A changed `bytes`, `shape` or constant there is a new version of the protocol. Names are only for
the reader. In a shape, a pair of numbers is the least and the most that a length or value may be.
"""

import json
from enum import Enum
from pathlib import Path

import msgpack
from msgspec import inspect, structs

from protocol import circuit, limits, version1, wire
from protocol import messages as m
from protocol.group import cards, entries, invite, keyring, notice, succession
from protocol.parcels import ALLOWANCES, Kind, Parcel, Slip
from protocol.poll import ballots
from protocol.scoring import documents
from sharing.derive import Label
from sharing.keys import Identity

A, B, C, D = (bytes([byte]) * 32 for byte in (0xAA, 0xBB, 0xCC, 0xDD))
SIGNER = Identity(bytes(range(32)))
TIME, ADDRESSES = 1_800_000_000, ("/ip4/192.168.1.2/tcp/4001",)


def signed(document):
    return wire.sign(SIGNER, document)


def examples():
    """One of each kind, with values that differ wherever two fields could change places."""
    parcel = Parcel(A, Kind.ENTRY, 7, B, C, b"content", b"handout")
    slip, digests = Slip.of(signed(parcel), parcel), (B, None, *[C] * (len(Kind) - 2))
    member, waiver = entries.Member(A, "Zoë"), entries.Waiver(A)
    listed, carry = entries.Listed(A, TIME, B), entries.Carry(A, B, (C, D))
    accuse, tip = entries.Accuse(A, B, C, D * 3), cards.Tip("app", "App", "note", "link", A[:16], 9)
    mandate, backing = succession.Mandate(A, (B, C)), succession.Backing(A, 1, B, C)
    step = succession.Succession(C, signed(mandate), (signed(backing),))
    terms = A, B, C, D, b"\x0f", SIGNER.id, ADDRESSES
    plan, commitment = documents.ScoringPlan(*terms), documents.Commitment(A, B, C)
    share = documents.Share(A, signed(commitment), 3, B, (C, D))
    confirmation, request = documents.Confirmation(A, B, C), documents.Request(A, 1, B, 2, C)
    return [
        m.Decline(A, m.Reason.BUSY),
        m.RollCall(A, D, digests),
        m.Present(A, digests, True, TIME, m.Reason.BUSY),
        m.Offer(A, (slip,)),
        m.Want(A, (B, C)),
        m.Post(A, signed(parcel)),
        m.Apply(A, signed(parcel)),
        m.Lodged(A),
        m.Welcome(A, signed(parcel)),
        m.Propose(A, signed(plan)),
        m.Swap(A, signed(share)),
        m.Confirm(A, signed(confirmation)),
        m.Complain(A, (B,), (signed(share),)),
        m.Knock(A),
        m.Echo(A),
        m.Order(A, B, signed(request), (signed(confirmation),)),
        m.Collect(A, signed(request), (signed(confirmation),)),
        m.Upload(A, 1, B),
        m.Product(A, 1, B),
        m.Forward(A, B, C, b"piece"),
        *(signed(waiver), parcel, slip, member, waiver, listed, carry, accuse, tip),
        *(mandate, backing, step, plan, commitment, share, confirmation, request),
        entries.Open(B, "family", 4, (member,), C),
        entries.Admit(member, A),
        entries.Remove(A, B),
        entries.ChooseEdges(((A, ADDRESSES),)),
        entries.StartTerm((A, B, C, D), 32_768, carry),
        entries.CallCount((listed,), (signed(waiver),)),
        entries.Merge((A, B), C),
        entries.Entry(B, TIME, entries.Admit(member)),
        notice.Notice(A, B, (step,), signed(mandate), 7, (A, C), ((D, 5),), (B,), (C,)),
        keyring.Handout(A, ((B[:8], C),), b"past"),
        keyring.Past(A, (B, C)),
        invite.Application(A, B[:16], "Zoë"),
        cards.Location(ADDRESSES),
        cards.Card(True, False, True, signed(waiver), (B, TIME)),
        cards.Support(signed(backing)),
        cards.Accusations((accuse,)),
        cards.Tips((tip,)),
        ballots.Ballot(A, (b"one box", b"another"), (B,), b"checks", C * 2),
        circuit.Greeting(A, B, C, D),
        circuit.Piece(7, b"data", True),
        ballots.Release(b"row"),
        documents.TrainingPlan(*terms, (A[:16], None)),
    ]


def corrupt():
    """Frames that are no message."""

    def frame(*items):
        return bytes([wire.VERSION]) + msgpack.packb(items)

    knock = frame(14, A)
    return {
        "nothing": b"",
        "version 1": wire.encode(version1.News(), version1.VERSION),
        "a later version": b"\x03" + knock[1:],
        "cut short": knock[:-1],
        "a byte too many": knock + b"\0",
        "an unknown kind": frame(31, A),
        "a name for a kind": frame("Knock", A),
        "a document for a message": wire.encode(entries.Waiver(A)),
        "a document for a slip": frame(4, A, [[49, A]]),
        "a short hash": frame(14, A[1:]),
        "text for bytes": frame(14, "x" * 32),
        "a field too many": frame(14, A, 0),
        "a field too few": frame(5, A),
        "a map": frame()[:1] + msgpack.packb({"type": 14, "exchange": A}),
        "an unknown reason": frame(1, A, 0),
        "a reason in words": frame(1, A, "BUSY"),
        "a digest too few": frame(2, A, B, [None] * (len(Kind) - 1)),
        "a number for a flag": frame(3, A, [None] * len(Kind), 1),
        "an unknown kind of parcel": frame(4, A, [[34, A, B, 0, 1, b"", 1]]),
        "a short signature": frame(6, A, [32, A, b"", B]),
        "a negative number": frame(18, A, -1, b""),
        "a fraction": frame(18, A, 1.5, b""),
        "a number past 53 bits": frame(18, A, 2**53, b""),
        "four billion items": frame()[:1] + b"\xdd\xff\xff\xff\xff",
    }


def shape(of):
    """A type as the wire knows it: with its bounds, and with no name."""
    match of:
        case inspect.StructType():
            return f"record {of.tag}"
        case inspect.UnionType():
            return ["one of", *sorted(map(shape, of.types), key=str)]
        case inspect.VarTupleType():
            return ["array", of.min_length, of.max_length, shape(of.item_type)]
        case inspect.TupleType():
            return ["tuple", *map(shape, of.item_types)]
        case inspect.BytesType() | inspect.StrType():
            kind = "bytes" if isinstance(of, inspect.BytesType) else "text"
            return [kind, of.min_length, of.max_length]
        case inspect.IntType():
            return ["number", of.ge, of.le if of.lt is None else of.lt - 1]
        case inspect.EnumType():
            return ["one of", *sorted(each.value for each in of.cls)]
    return {inspect.BoolType: "flag", inspect.NoneType: "nil"}[type(of)]


def plain(value):
    if isinstance(value, wire.Record):
        return {name: plain(each) for name, each in structs.asdict(value).items()}
    if isinstance(value, Enum):
        return plain(value.value)
    if isinstance(value, tuple):
        return list(map(plain, value))
    return value.hex() if isinstance(value, bytes) else value


def vector(record):
    kind = inspect.type_info(type(record))
    return {
        "number": kind.tag,
        "name": kind.cls.__name__,
        "shape": [shape(field.type) for field in kind.fields],
        "required": sum(field.required for field in kind.fields),
        "fields": plain(record),
        "bytes": wire.encode(record).hex(),
    }


def generate():
    offer = invite.Invite.of("family", SIGNER.id, ADDRESSES, {SIGNER.id: ADDRESSES}, B[:16])
    constants = {
        "version": wire.VERSION,
        "frame": limits.FRAME_BYTES,
        "array": limits.ARRAY_ITEMS,
        "reasons": {reason.name: reason.value for reason in m.Reason},
        "parcels": {kind.name: [kind.value, *ALLOWANCES[kind]] for kind in Kind},
        "labels": sorted(label.value.decode() for label in Label),
        "poll": {name: getattr(limits, name) for name in ("HASHED", "POSITIONS", "YESES")},
        "catalogue": limits.CATALOGUE,
        "invite": offer.code,
    }
    sections = {
        "constants": [constants],
        "records": sorted(map(vector, examples()), key=lambda each: each["number"]),
        "corrupt": [{"name": name, "bytes": frame.hex()} for name, frame in corrupt().items()],
    }
    lines = {name: ",\n  ".join(map(json.dumps, rows)) for name, rows in sections.items()}
    return "{\n" + ",\n".join(f'"{name}": [\n  {rows}\n]' for name, rows in lines.items()) + "\n}\n"


if __name__ == "__main__":
    Path(__file__).with_suffix(".json").write_text(generate(), newline="\n")
