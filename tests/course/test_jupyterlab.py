"""The course as a student meets it: real JupyterLab, in a real browser."""

import json
import os
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from PIL import Image

from capslib.cli import course
from capslib.cli.course.notebook_files import KERNEL
from capslib.data import phantoms

pytestmark = pytest.mark.slow

OFFLINE_LAB = [
    "--no-browser",
    "--LabApp.extension_manager=readonly",
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
]
# JupyterLab leaves cells that are off screen out of the page, unless it is told otherwise.
SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},
    "apputils-extension/notification": {"fetchNews": "false"},
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """What `course.lab` started: its url, token and hostname."""
    home = tmp_path_factory.mktemp("lab")
    for name, values in SETTINGS.items():
        file = home / "config/lab/user-settings/@jupyterlab" / f"{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(values))
    folders = {f"JUPYTER_{name.upper()}_DIR": str(home / name) for name in ("config", "runtime")}
    code = "import sys; from capslib.cli import course; course.lab(sys.argv[1], sys.argv[2:])"
    with course.phantoms_only(), (home / "log").open("w") as log:
        process = subprocess.Popen(
            [sys.executable, "-c", code, home / "course", *OFFLINE_LAB],
            env=os.environ | folders | {"PATH": os.defpath},  # as if no environment were active
            stdout=log,
            stdin=subprocess.DEVNULL,
            stderr=log,
        )
        try:
            deadline = time.monotonic() + 90
            while "is running at" not in (said := (home / "log").read_text()):
                assert process.poll() is None and time.monotonic() < deadline, said
                time.sleep(0.2)
            yield json.loads(next((home / "runtime").glob("jpserver-*.json")).read_text())
        finally:
            process.terminate()
            process.wait(60)


WIDGET = """
from ipywidgets import Dropdown, IntSlider
from matplotlib.figure import Figure
from capslib.widgets import Explorer

figure = Figure(figsize=(6, 2))
ax = figure.subplots()
controls = {
    "n": IntSlider(1, max=4, description="n, the number of branches in this model"),
    "shape": Dropdown(options=["round", "diffuse"]),
}
Explorer(figure, lambda n, shape: ax.set_title(f"{n} {shape}"), controls, alt="A title.", play="n")
"""
UPLOAD = """
from types import SimpleNamespace as Stand
from capslib import widgets
from capslib.data import phantoms

model = Stand(size=48, threshold=0.5, score=lambda images: [images.mean() / 255])
gate = Stand(trims=False, objections=lambda images: [""])
run = Stand(model=model, gate=gate, record={"data": {"title": "nothing"}})
explorer = widgets.upload_explorer({"mean": run}, phantoms.draw().image, title="a phantom")
explorer
"""


def open_notebook(page, server, name, *sources):
    if sources:
        notebook = new_notebook(cells=list(map(new_code_cell, sources)))
        notebook.metadata.kernelspec = KERNEL
        nbformat.write(notebook, Path(server["root_dir"], name))
    workspace = time.monotonic_ns()
    page.goto(f"{server['url']}lab/workspaces/w{workspace}/tree/{name}?token={server['token']}")
    page.locator(".jp-Notebook-ExecutionIndicator[data-status=idle]").wait_for()
    page.locator("#jp-main-statusbar").get_by_text("| Idle").wait_for()  # the kernel is connected


def choose(page, menu, item):
    page.get_by_role("menuitem", name=menu, exact=True).click()
    page.locator(".lm-Menu-itemLabel").get_by_text(item, exact=True).click()


def run_all(page):
    """Run the open notebook, and return its widget's cell."""
    choose(page, "Run", "Run All Cells")
    page.locator(".widget-image").wait_for()
    cell = page.locator(".jp-CodeCell", has=page.locator(".widget-image"))
    assert cell.locator("img:visible").count() == 1  # the still picture is not shown as well
    return cell


def assert_picture_changes(cell, action):
    before = cell.locator(".widget-image").get_attribute("src")
    action()
    cell.locator(f".widget-image:not([src='{before}'])").wait_for()


def test_the_server_is_on_loopback_and_needs_its_token(server):
    assert server["hostname"] == "127.0.0.1"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError, match="403"):
        direct.open(f"{server['url']}api/contents")
    with direct.open(f"{server['url']}api/contents?token={server['token']}") as reply:
        served = {entry["name"] for entry in json.load(reply)["content"]}
    assert served >= {"docs", *(path.name for path in course.all_lessons())}


def test_a_widget_moves_says_when_its_kernel_is_gone_and_reopens_as_a_picture(page, server):
    open_notebook(page, server, "widget.ipynb", WIDGET)
    cell = run_all(page)
    handle = cell.locator(".noUi-handle")
    assert cell.locator(".slider-container").bounding_box()["width"] > 140
    assert_picture_changes(cell, lambda: handle.press("ArrowRight"))
    assert_picture_changes(cell, lambda: cell.locator("select").press_sequentially("dd"))
    assert cell.count() == 1
    assert_picture_changes(cell, cell.locator(".widget-play button").first.click)
    cell.locator(".widget-readout").get_by_text("4", exact=True).wait_for()
    page.wait_for_timeout(4000)
    assert cell.locator(".capslib-status").inner_text() == ""

    choose(page, "Kernel", "Restart Kernel…")
    with page.expect_response(lambda reply: "/restart" in reply.url):
        page.locator(".jp-Dialog .jp-mod-accept").click()
    handle.press("ArrowLeft")
    cell.locator(".capslib-status").get_by_text("has been restarted").wait_for()

    with page.expect_response(
        lambda reply: reply.request.method == "PUT" and "/contents/" in reply.url
    ):
        choose(page, "File", "Save Notebook")
    open_notebook(page, server, "widget.ipynb")
    assert page.locator(".jp-RenderedImage img").evaluate("image => image.naturalWidth") == 600
    assert page.get_by_text("Error displaying widget").count() == 0


def test_a_large_upload_is_scored_and_the_old_score_fades_meanwhile(page, server, tmp_path):
    scan = Image.fromarray(phantoms.draw(200, 5).image[..., 0]).resize((3600, 3600))
    scan.save(tmp_path / "large.png", compress_level=0)
    assert (tmp_path / "large.png").stat().st_size > 12 * 2**20
    open_notebook(
        page, server, "upload.ipynb", UPLOAD, "[a.get_title() for a in explorer.figure.axes]"
    )
    cell = run_all(page)
    with page.expect_file_chooser() as chooser:
        cell.locator(".widget-upload").click()
    opacity = "image => Number(getComputedStyle(image).opacity)"
    assert cell.locator(".widget-image").evaluate(opacity) < 0.1
    assert_picture_changes(cell, lambda: chooser.value.set_files(tmp_path / "large.png"))
    cell.locator(".capslib-status:empty").wait_for(state="attached")
    page.locator(".jp-CodeCell .cm-content").nth(1).press("Control+Enter")
    assert "No score" not in page.get_by_text("'large.png'").inner_text()


def test_a_solution_opens_only_when_it_is_clicked(page, server):
    (path,) = course.find_lessons(["01"])
    exercise = course.exercises(course.read(path))[0]
    last_line = exercise.solution_code.splitlines()[1].strip()
    open_notebook(page, server, path.name)
    shown = page.locator("pre:visible, .cm-line:visible", has_text=last_line)
    page.locator("summary", has_text="Hint").first.dblclick()
    choose(page, "Edit", "Find…")
    page.get_by_placeholder("Find").fill(last_line)
    page.wait_for_timeout(1500)
    page.keyboard.press("Enter")
    assert shown.count() == 0
    page.locator("summary", has_text="Solution").first.click()
    assert shown.count() == 1


@pytest.mark.skipif(os.name != "posix", reason="types a POSIX command")
def test_the_manual_opens_from_a_lesson_and_the_terminal_finds_capslib(page, server, tmp_path):
    open_notebook(page, server, course.all_lessons()[0].name)
    page.locator(".jp-RenderedMarkdown a[href*='docs/data.md']").first.click()
    page.locator(".jp-MarkdownViewer h1").wait_for()
    choose(page, "File", "New")
    page.locator(".lm-Menu-itemLabel").get_by_text("Terminal", exact=True).click()
    page.locator(".jp-Terminal .xterm-screen").click()
    page.wait_for_timeout(2000)
    said, deadline = tmp_path / "version", time.monotonic() + 60
    page.keyboard.type(f"cd {tmp_path}; capslib --version > said 2>&1; mv said version\n")
    while not said.exists() and time.monotonic() < deadline:
        page.wait_for_timeout(200)
    assert "capslib, version" in said.read_text()
