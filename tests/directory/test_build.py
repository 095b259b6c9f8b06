"""The build's rules, on made-up records."""

import pytest

from directory import labelling, table
from directory.app import App
from directory.labelling import CURATED, LABELS
from directory.merging import merge
from directory.record import Identifier, Record
from directory.table import Position
from peer import directory


def record(identifiers, label="", category="notes", source="source", **facts):
    parsed = [Identifier.parse(text) for text in identifiers.split()]
    return Record(source, parsed, label, category, **facts)


def apps(*records, same=(), apart=()):
    return [App(group) for group in merge(records, set(same), set(apart))]


def grouped(*records, **reviewed):
    return [[one.key.name for one in app.records] for app in apps(*records, **reviewed)]


def leads(placed, name, scheme):
    """The positions that the index gives for a key."""
    rows = (line.split("\t") for line in table.keys(placed))
    return [int(index) for key, _, kinds, index in rows if key == name and scheme in kinds.split()]


PHONE = record("android:com.quill.notes", "Quill")
MAC = record("cask:quill", "Quill", link="https://www.quill.example/download")
STRANGER = record("scoop:quill", "Quill", link="https://feather.example")


def test_a_name_merges_only_with_its_maker():
    assert grouped(PHONE, MAC, STRANGER) == [["com.quill.notes", "quill"], ["quill"]]


def test_a_review_overrides_the_maker_either_way():
    assert len(grouped(PHONE, MAC, STRANGER, same=["quill"])) == 1
    assert len(grouped(PHONE, MAC, apart=["quill"])) == 2


def test_a_forge_is_nobodys_maker():
    one = record("cask:quill", link="https://github.com/ann/quill")
    other = record("scoop:quill", link="https://github.com/bob/quill")
    assert len(grouped(one, other)) == 2
    assert len(grouped(one, record("flatpak:io.github.ann.Quill", "Quill"))) == 1


def test_packages_never_merge_and_the_best_known_gets_the_desktop_app():
    main = record("android:com.quill.main", "Quill", fame=2)
    assert grouped(PHONE, main, MAC) == [["com.quill.notes"], ["com.quill.main", "quill"]]


def test_one_sensitive_sign_hides_an_app_that_we_do_not_know_well():
    listed = record("cask:coin", "Coin Wallet", "utilities")
    labelled = record("cask:coin", source=LABELS, category="utilities")
    known = record("cask:coin", source=LABELS, category="games", summary="Collect coins")
    assert [apps(listed, *ours)[0].category for ours in ([], [labelled], [known])] == [
        "finance",
        "finance",
        "games",
    ]
    assert (
        apps(PHONE, record("cask:quill", category="health", link=MAC.link))[0].category == "health"
    )


def test_our_empty_label_is_not_filled_from_a_source():
    assert apps(MAC, record("cask:quill", category=None, source=LABELS))[0].category is None


def test_unplaced_apps_are_listed_only_from_phones_and_casks():
    unplaced = [record(key, category=None) for key in ("android:a.b", "cask:c", "winget:D.E")]
    assert [app.is_listed for app in apps(*unplaced)] == [True, True, False]


def test_new_apps_go_last_and_a_shipped_id_outlives_a_better_one():
    first = table.place(apps(MAC), [])
    shipped = [position for position, _ in first]
    later = table.place(apps(record("android:org.early.bird"), PHONE, MAC), shipped)
    assert [position.app for position, _ in later] == ["quill", "org.early.bird"]
    assert leads(later, "com.quill.notes", "android") == [0]


def test_merging_shipped_apps_keeps_both_positions():
    shipped = [position for position, _ in table.place(apps(MAC, STRANGER), [])]
    assert [position.app for position in shipped] == ["cask:quill", "scoop:quill"]
    later = table.place(apps(MAC, STRANGER, same=["quill"]), shipped)
    assert [position for position, _ in later] == shipped
    assert leads(later, "scoop-quill", "id") == [0]


def test_a_shipped_app_cannot_vanish():
    with pytest.raises(ValueError, match="no source has gone any more"):
        table.place(apps(MAC), [Position("gone", "cask")])


def test_the_table_cannot_outgrow_a_ballot(monkeypatch):
    monkeypatch.setattr(table, "MAX_ENTRIES", 1)
    with pytest.raises(ValueError, match="more than 1"):
        table.place(apps(MAC, STRANGER), [])


def test_a_program_that_two_apps_claim_leads_to_neither_unless_we_chose():
    rivals = [record("scoop:one exe:run"), record("scoop:two exe:run")]
    assert leads(table.place(apps(*rivals), []), "run", "exe") == []
    chosen = record("scoop:three exe:run", "Three", source=CURATED)
    assert leads(table.place(apps(chosen, *rivals), []), "run", "exe") == [0]


@pytest.mark.parametrize(("fame", "found"), [(1, []), (2, [0])])
def test_only_a_far_better_known_app_takes_a_sensitive_apps_name(fame, found):
    harmless = record("android:org.one.app", "Eve", fame=fame)
    sensitive = record("android:org.two.app", "Eve", "health")
    assert leads(table.place(apps(harmless, sensitive), []), "eve", "name") == found


def test_the_shipped_table_holds_our_labels():
    for ours in labelling.curated():
        entry = directory.entry(directory.find(ours.key.name, scheme_of(ours)) or ours.key.name)
        assert (entry.label, entry.category) == (ours.label, ours.category)
    for ours in labelling.labels():
        if ours.category in directory.SENSITIVE:
            entry = directory.entry(directory.find(ours.key.name, scheme_of(ours)))
            assert entry.sensitive, ours


def scheme_of(ours):
    return {"alias": None, "ios": "bundle"}.get(ours.key.scheme, ours.key.scheme)
