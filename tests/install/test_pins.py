"""The pins install from wheels wherever the manual says so, and other Pythons are turned away."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
PYTHONS = ["3.13", "3.14"]
SYSTEMS = [
    "x86_64-manylinux_2_31",  # which pylibjpeg-libjpeg needs
    "x86_64-pc-windows-msvc",
    "aarch64-apple-darwin",
]


def names(lines):
    return {canonicalize_name(Requirement(line).name) for line in lines.splitlines()}


@pytest.mark.slow
@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("python", PYTHONS)
def test_the_pins_resolve_to_wheels(python, system):
    extras = [f"--extra={name}" for name in PROJECT["optional-dependencies"] if name != "gpu"]
    command = [sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml", *extras]
    command += ["-c", "constraints.txt", "--only-binary=:all:", "--no-header", "--no-annotate"]
    command += [f"--python-version={python}", f"--python-platform={system}", "--system-certs"]
    command += [f"--python={sys.executable}", "--no-python-downloads"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "tensorflow" in names(result.stdout)
    assert names(result.stdout) - names((ROOT / "constraints.txt").read_text("utf-8")) == set()


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize("minor", range(11, 17))
def test_make_turns_away_the_same_pythons_as_the_package(minor, tmp_path):
    for name in ("Makefile", ".python-version", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    # A Python that gives another version, and stops at the step after the check.
    (tmp_path / "sitecustomize.py").write_text(f"import sys; sys.version_info = (3, {minor}, 0)")
    (tmp_path / "venv.py").write_text("raise SystemExit('Went on to install')")
    result = subprocess.run(
        ["make", "lab", f"PYTHON={sys.executable}"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    allowed = f"3.{minor}" in SpecifierSet(PROJECT["requires-python"])
    assert ("Went on to install" if allowed else f"and this is 3.{minor}.") in result.stderr
