"""What works without the extras, and how they are asked for. `.ci/plain` tries a real install."""

import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from simulation import extras

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
needs = runpy.run_path(str(ROOT / "run.py"))["needs"]


def peer_sim(arguments, without, folder):
    missing = [module for extra in without for module in extras.MODULES[extra]]
    code = (
        f"import sys; sys.modules |= dict.fromkeys({missing}); import simulation.cli as c; c.main()"
    )
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(command, capture_output=True, text=True, cwd=folder)


@pytest.mark.parametrize(
    ("line", "extra"),
    [
        ("evaluate", "research"),
        ("attack", "research"),
        ("audit", "research"),
        ("scenario empty --report=page.html", "research"),
        ("bench --report page.html", "research"),
        ("evaluate --methods ridge,als", "baselines"),
        ("evaluate --data empty --permissions empty", "baselines"),
        ("evaluate --members 10 --scheduler tcp://127.0.0.1:1", "dask"),
    ],
)
def test_a_research_command_names_the_extra_that_run_would_install(tmp_path, line, extra):
    (tmp_path / "empty").touch()
    ended = peer_sim(line.split(), ["dask"] if extra == "dask" else extras.MODULES, tmp_path)
    assert (ended.returncode, ended.stdout) == (1, "")
    assert f'pip install ".[{extra}]"' in ended.stderr
    assert "Traceback" not in ended.stderr
    assert extra in needs(["peer-sim", *line.split()])
    assert extra in PROJECT["project"]["optional-dependencies"]


def test_help_needs_no_extra(tmp_path):
    assert "audit" in peer_sim(["--help"], extras.MODULES, tmp_path).stdout


@pytest.mark.parametrize(
    "line", ["peer hide audit", "edge-sp serve", "peer-sim demo --model poisson", "peer-sim run"]
)
def test_run_installs_no_extra_for_the_product(line):
    assert needs(line.split()) == ["product"]


@pytest.mark.parametrize("platform", ["linux", "darwin"])
def test_uv_takes_a_fastecdsa_that_has_wheels_for_arm(platform):
    overrides = map(Requirement, PROJECT["tool"]["uv"]["override-dependencies"])
    [chosen] = [each for each in overrides if each.name == "fastecdsa"]
    assert chosen.marker.evaluate({"sys_platform": platform, "platform_machine": "aarch64"})
    assert list(chosen.specifier.filter(["2.3.2", "3.0.1", "4.0.0"])) == ["4.0.0"]


def test_the_notice_gives_the_licence_of_phe():
    notice = " ".join((ROOT / "NOTICE").read_text("utf-8").split())
    assert "phe (python-paillier), which is licensed under the GNU General Public" in notice
