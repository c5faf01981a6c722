"""The package, built and installed with each dependency at its lower bound."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import nbformat
import numpy as np
import pytest
from numpy.testing import assert_allclose

ROOT = Path(__file__).parents[2]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
OLD_RUN = ROOT / "tests" / "core" / "format-1-run"
FIND = [sys.executable, "-m", "uv", "python", "find", "--no-project", "--system", "3.13"]
OLDEST = subprocess.run(FIND, capture_output=True, text=True).stdout.strip()

TRAIN = """
import numpy as np
from capslib import data, training
xrays = data.phantoms.dataset(train=64, val=16, test=16)
training.train("s-cccapsule", xrays, epochs=1, width=0.125, out="run")
np.save("run.npy", xrays.test.images)
"""
REOPEN = """
import sys
import numpy as np
from capslib import data, training
scores = {}
for name in training.SHIPPED:
    model = training.Run(name).model
    np.save(name, [data.phantoms.draw(model.size, seed).image for seed in range(4)])
    scores[name] = model.score(np.load(f"{name}.npy"))
scores["run"] = training.Run("run").model.score(np.load("run.npy"))
scores["old"] = training.Run(sys.argv[1]).model.score(np.load(f"{sys.argv[1]}/test-images.npy"))
np.savez("scores.npz", **scores)
"""


def call(*command):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def uv(*arguments):
    call(sys.executable, "-m", "uv", "--system-certs", "--no-python-downloads", *arguments)


def write_lowest(file, requirements):
    assert all(">=" in requirement for requirement in requirements), "one has no lower bound"
    Path(file).write_text("\n".join(requirements).replace(">=", "=="))


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """The folder of the environment's python and capslib."""
    monkeypatch.chdir(tmp_path)
    write_lowest("lowest.in", PYPROJECT["project"]["dependencies"])
    write_lowest("build.txt", PYPROJECT["build-system"]["requires"])
    # uv keeps the pins in its output file where it can, so new releases leave this test alone.
    shutil.copy(ROOT / "constraints.txt", "lowest.txt")
    uv("venv", "--python", OLDEST, "venv")
    uv("pip", "compile", "--python=venv", "--only-binary=:all:", "lowest.in", "-o", "lowest.txt")
    uv("pip", "install", "--python=venv", "-r", "lowest.txt", "-b", "build.txt", ROOT)
    yield tmp_path / "venv" / Path(sys.executable).parent.name
    shutil.rmtree(tmp_path / "venv")  # 2 GB


@pytest.mark.slow
@pytest.mark.skipif(not OLDEST, reason="the lowest versions need python3.13 on the PATH")
def test_models_train_and_open_and_a_lesson_runs(programs):
    from capslib.training import SHIPPED, Run

    call(programs / "python", "-c", TRAIN)
    call(programs / "python", "-c", REOPEN, OLD_RUN)
    scores = np.load("scores.npz")
    for key, folder in {"run": "run", "old": OLD_RUN}.items():
        assert_allclose(scores[key], Run(folder).scores.query("split == 'test'").score, atol=1e-5)
    for name in (*SHIPPED, "run"):  # the same under the pinned versions
        assert_allclose(scores[name], Run(name).model.score(np.load(f"{name}.npy")), atol=1e-4)

    call(programs / "capslib", "run", "03", "--out", "out")
    cells = nbformat.read(next(Path("out").glob("03*.ipynb")), 4).cells
    widgets = [cell for cell in cells if "widget" in cell.metadata.get("tags", [])]
    assert widgets
    assert all("image/png" in cell.outputs[-1].data for cell in widgets)
