"""Made-up files in the shape of real exports and of public bug reports, with their right values."""

import json
from pathlib import Path

import pytest

FOLDER = Path(__file__).with_name("cases")
CASES = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_case(me, case):
    status, said = int("refused_with" in case), ""
    for name in case["files"]:
        said += me.run("import", *case["flags"], FOLDER / name, status=status).replace(name, "")
    for text in [case["refused_with"]] if status else case.get("says", []):
        assert text in said, case["why"]
    for app in case.get("hide", []):
        me.run("hide", app)
    rows = me.apps().values()

    def matching(part):
        return [row for row in rows if part.casefold() in f"{row['app']} {row['label']}".casefold()]

    for amount in ("seconds", "launches"):
        for part, expected in case.get(amount, {}).items():
            assert sum(row[amount] or 0 for row in matching(part)) == expected, case["why"]
    for part in case.get("absent_or_hidden", []):
        assert all(row["hidden"] for row in matching(part)), case["why"]
