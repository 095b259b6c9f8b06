"""What release 0.2 stores opens whole in every later one. The fixture never changes.

It is the keeper and the edge of a group of five, after one eviction, a tip and a count.
"""

import pytest
from groups import NAMES
from homes import FIXTURES, copied

from edge_sp import server
from peer.group import tips
from peer.group.state import State
from ppmars import storage
from protocol.mail.office import Quota
from protocol.messages import Present, RollCall
from protocol.parcels import Kind


@pytest.fixture
def home(tmp_path):
    def files(folder):
        return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}

    yield (home := copied("format-2", tmp_path))
    assert files(home) == files(FIXTURES / "format-2"), "opening changes nothing"


def test_a_member_has_its_log_its_notes_and_its_mail(home):
    state = State.load(home / "member")
    group, notes, mailbox = state.group, state.notes, state.mailbox
    assert [member.name for member in group.members.values()] == NAMES[:4]
    assert (group.keeper, len(group.former), len(group.edges)) == (state.id, 1, 1)
    assert [(author, tip.note) for author, tip in tips.given(state)] == [("ben", "Worth a try")]
    assert state.cards().keys() == group.members.keys()
    assert sorted(notes.votes.answers) == state.count.catalogue
    assert sorted(notes.voted_for.values()) == [f"org.example.app{n}" for n in (1, 2, 4, 5)]
    assert notes.voted_for.keys() <= set(notes.votes.yeses)
    assert notes.ballots.keys() == {mailbox.newest(Kind.BALLOT, state.id).hash}
    assert notes.lifts.keys() == {"similarity", "poisson"}
    assert (len(notes.invites), len(notes.standings), notes.trained.count) == (
        1,
        3,
        group.call.hash,
    )

    poll = state.poll(group.term)
    assert sum(poll.passes(mailbox.read(hash), state.identity) for hash in group.ballots) == 4
    releases = [mailbox.read(slip.hash) for slip in mailbox.slips(Kind.RELEASE)]
    assert poll.opened(group.call, releases)[0] == state.count
    assert (state.count.members, len(state.count.votes)) == (4, 12)


def test_an_edge_has_all_the_mail_of_its_group(home, monkeypatch):
    monkeypatch.setenv("PPMARS_HOME", str(home / "edge"))
    state = State.load(home / "member")
    assert storage.load(home / "edge" / "edge.json", server.Stored).port == 4001
    office = server._office(None, Quota())
    call = RollCall(bytes(32), state.group.id, digests := tuple(map(state.mailbox.digest, Kind)))
    assert office.receive(state.id, call, 0) == [(state.id, Present(call.exchange, digests))]
    assert office.size == state.mailbox.size
