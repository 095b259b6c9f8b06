"""The installed commands, as separate processes on loopback."""

import json
import signal
import socket
import stat
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

import pytest
from groups import APPS, NAMES, USAGE

from simulation.harness.lab import LOOPBACK, Lab


@pytest.fixture
def lab(tmp_path):
    with Lab(tmp_path) as lab:
        yield lab
    assert not [log for log in tmp_path.glob("*.log") if "Traceback" in log.read_text()]


def error(lab, name, *command, status=1):
    code, out, err = lab.run(name, *command)
    assert (code, out) == (status, ""), err
    assert "Traceback" not in err
    return err


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def test_a_group_lives_through_faults(lab):
    metrics = free_port()
    edge = lab.edge("--metrics", metrics)
    lab.group(USAGE, "--edge", edge)

    result = lab.peer("ben", "recommend", "--top", 3)
    apps = [each["app"] for each in result["recommendations"]]
    assert (result["cohort"], result["edge"]) == (9, edge.rpartition("/")[2])
    assert len(apps) == 3
    assert set(apps) <= set(APPS) - set(USAGE["ben"])
    assert apps[0] in lab.run("ben", "peer", "recommend")[1]

    lab.peer("ben", "hide", apps[0])
    assert apps[0] not in lab.run("ben", "peer", "recommend")[1]
    assert lab.peer("ben", "recommend", "--avoid", "location", "--save")["avoided"] > 0
    assert not lab.peer("ben", "recommend")["recommendations"]
    assert lab.peer("ben", "recommend", "--avoid", "none", "--save")["recommendations"]

    with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{metrics}/metrics") as page:
        text = page.read().decode()
    assert 'ppmars_requests_total{outcome="done"} 6.0' in text
    assert "ppmars_open_requests 0.0" in text
    logged = [json.loads(line) for line in lab.log("edge").splitlines()]
    assert set(logged[1]) == {"time", "event", "outcome", "group", "cohort", "seconds"}

    lab.stop("ann", signal.SIGKILL)
    lab.running["ida"].send_signal(signal.SIGSTOP)
    result = lab.peer("ben", "recommend")
    assert (result["cohort"], result["edge"]) == (7, edge.rpartition("/")[2])
    assert lab.stop("edge") == 0
    result = lab.peer("ben", "recommend")
    assert (result["cohort"], result["edge"]) == (7, "local")

    lab.running["ida"].send_signal(signal.SIGCONT)
    lab.join("ann")
    lab.online("ann")
    assert lab.peer("ann", "recommend")["cohort"] == 9
    assert [lab.stop("cat", signal.SIGINT), lab.stop("dan", signal.SIGTERM)] == [0, 0]
    online = {
        member["name"] for member in lab.peer("ben", "members")["members"] if member["online"]
    }
    assert online == set(NAMES) - {"cat", "dan"}


def test_managing_a_group(lab):
    assert "peer join --group NAME" in error(lab, "ann", "peer", "recommend")
    lab.join("ann")
    address = lab.online("ann")
    assert "No usage is imported" in error(lab, "ann", "peer", "recommend")
    lab.load("ann", USAGE["ann"])
    assert "already running" in error(lab, "ann", "peer", "join", *LOOPBACK)
    port = ["--listen", address.partition("/p2p")[0], "--no-discovery"]
    assert "Cannot listen" in error(lab, "eve", "peer", "join", "--group", "other", *port)
    folder = lab.folder / "ann" / "groups" / "hobbies"
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.rglob("*.*")} == {0o600}

    code = lab.run("ann", "peer", "invite")[1].split()[-1]
    assert "mistyped" in error(lab, "ben", "peer", "join", "--invite", code[:-1], *LOOPBACK)
    lab.join("ben", "--invite", code)
    lab.online("ben")
    assert "it was used" in error(lab, "cat", "peer", "join", "--invite", code, *LOOPBACK)
    lab.join("cat", "--invite", lab.peer("ann", "invite")["invite"], "--name", "[red]cat")
    lab.online("cat")
    assert "ben joined hobbies" in lab.log("ann")
    assert "[red]cat" in lab.run("ben", "peer", "members")[1]
    assert "3 of the 5 needed are online" in error(lab, "ann", "peer", "recommend")
    status, out, _ = lab.run("ann", "peer", "doctor")
    assert (status, "3 of the 5 needed" in out) == (1, True)

    assert lab.peer("ann", "trust", "ben", 0.9)["trust"] == 0.9
    assert lab.peer("ann", "trust", "ben", "--reset")["trust"] == 0.5
    assert "Only the founder" in error(lab, "ben", "peer", "evict", "ann")
    lab.peer("ann", "evict", "[red]cat")
    assert lab.running["cat"].wait(60) == 1
    assert "no longer in hobbies" in lab.log("cat")
    assert "not running" in error(lab, "cat", "peer", "members")

    lab.prefixes["second"] = ["env", f"PPMARS_HOME={lab.folder / 'ben'}"]
    lab.join("second", group="../work")
    lab.online("second")
    assert "several groups (../work, hobbies)" in error(lab, "ben", "peer", "members")
    assert lab.peer("ben", "leave", "--group", "hobbies")["told"] == 1
    assert lab.running["ben"].wait(60) == 0
    assert [member["name"] for member in lab.peer("ann", "members")["members"]] == ["ann"]
    assert [member["name"] for member in lab.peer("ben", "members")["members"]] == ["second"]


@pytest.mark.parametrize(
    "command",
    [
        ["peer", "join", "--group", "g", "--listen", "localhost:80", "--no-discovery"],
        ["peer", "join", "--group", "g", "--edge", "/ip4/127.0.0.1/tcp/1", *LOOPBACK],
        ["peer", "join", "--group", "g", "--threshold", "2", *LOOPBACK],
        ["peer", "join", "--group", "\x1b[2J", *LOOPBACK],
        ["peer", "recommend", "--avoid", "everything"],
        ["peer", "trust", "ann", "nan"],
        ["edge-sp", "serve", "--allow", "hobbies", *LOOPBACK],
    ],
    ids=lambda command: " ".join(command[:6]),
)
def test_wrong_usage_exits_with_2(lab, command):
    assert "Error:" in error(lab, "ann", *command, status=2)


def test_the_demo_runs_a_dozen_peers(lab):
    status, out, err = lab.run("demo", "peer-sim", "demo")
    assert status == 0, err
    assert "made up" in err
    assert "12 members took part" in err
    assert "it holds 0." in out


def test_run_reports_each_phase_of_each_request(lab):
    data = lab.folder / "data.csv"
    rows = [f"{user},{app},{count}\n" for user, own in USAGE.items() for app, count in own.items()]
    data.write_text("user,app,count\n" + "".join(rows))
    command = ["peer-sim", "run", "--data", data, "--requests", 2, "--json", "--members"]
    result = json.loads(lab.run("run", *command, 6)[1])
    assert result["cohort"] == 6
    sent = {(row["request"], row["phase"]): row["bytes"] for row in result["phases"]}
    assert sent[1, "census"] > sent[2, "ceremony"] > 0
    assert (2, "census") not in sent
    assert "has 9 users, and 10 are needed" in error(lab, "run", *command, 10)


def test_bench_accounts_for_every_job_role_and_command(lab):
    flags = ["--members", 5, "--requests", 1, "--idle", 0, "--json"]
    status, out, err = lab.run("bench", "peer-sim", "bench", *flags)
    assert status == 0, err
    result = json.loads(out)
    [totals] = result["totals"]
    request = [row for row in result["phases"] if row["job"] == "request"]
    assert sum(row["cpu_ms"] for row in request) == pytest.approx(1e3 * totals["request_cpu_s"])
    assert sum(row["sent_kb"] for row in request) == pytest.approx(totals["request_kb"])
    assert {row["role"] for row in request} == {"requester", "members", "edge", "scheduler"}
    jobs = {row["job"] for row in result["phases"]}
    assert jobs == {"first request", "request", "census", "training"}
    assert totals["speed_up"] == totals["baseline_cpu_s"] / totals["request_cpu_s"]
    assert {"peer recommend", "idle edge, memory"} < {row["measure"] for row in result["commands"]}


def test_commands_that_need_no_network_do_not_import_it():
    script = (
        "import sys; from peer.cli import main; main(['--help'], standalone_mode=False); "
        "print(sorted({'libp2p', 'trio', 'numpy', 'gmpy2'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("[]\n")
