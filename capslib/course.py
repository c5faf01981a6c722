"""Open, run and refresh the lessons. Jupyter is imported late, to keep the command line quick."""

import ast
import contextlib
import hashlib
import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from capslib.errors import InputError

Notebook = Any  # an nbformat.NotebookNode

CELL_SECONDS = {"quick": 15 * 60, "full": 24 * 60 * 60}  # the time limit for one cell
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
HTML_MARK = b"<!-- written by capslib run -->\n"
# nbconvert's own page, with the alt text that lessons keep in their metadata.
HTML_TEMPLATE = """
{%- extends "index.html.j2" -%}
{%- block data_png scoped -%}
{%- set alt = (output | get_metadata("alt", "image/png")) or cell.metadata.get("alt", "") -%}
{{ super() | replace("<img ", '<img alt="' ~ (alt | escape_html) ~ '" ') }}
{%- endblock data_png -%}
"""


def all_lessons() -> list[Path]:
    """The lessons in order: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parent
    for folder in (package / "notebooks", package.parent / "notebooks"):
        if found := sorted(folder.glob("[0-9][0-9]_*.ipynb")):
            return found
    raise InputError("This installation of capslib has no lessons.")


def find_lessons(lessons: Sequence[str | Path] = ()) -> list[Path]:
    """Lessons by number (3), name (03_squash_and_vsquash) or path. None means all."""
    return list(dict.fromkeys(_find(str(lesson)) for lesson in lessons)) or all_lessons()


def lab(directory: str | Path = "my-course", extra_args: Sequence[str] = ()) -> None:
    """Copy the lessons that `directory` lacks, and serve it until JupyterLab is shut down."""
    from jupyterlab.labapp import LabApp

    copied = copy_lessons(directory)
    defaults = {"--ip": "127.0.0.1"}
    if all_lessons()[0].name in copied:  # a first visit; later ones restore the open tabs
        defaults["--LabApp.default_url"] = f"/lab/tree/{copied[0]}"
    given = {argument.partition("=")[0] for argument in extra_args}
    options = [f"{name}={value}" for name, value in defaults.items() if name not in given]
    root = Path(directory).resolve()
    with _own_kernel():
        LabApp.launch_instance(
            [f"--ServerApp.root_dir={root}", "--allow-root", *options, *extra_args]
        )


def copy_lessons(directory: str | Path) -> list[str]:
    """Copy the lessons that are missing from `directory`, and return their names."""
    folder = _make_folder(directory)
    missing = [lesson for lesson in all_lessons() if not (folder / lesson.name).exists()]
    for lesson in missing:
        shutil.copyfile(lesson, folder / lesson.name)
    return [lesson.name for lesson in missing]


def run(
    lessons: Sequence[str | Path],
    out: str | Path,
    parameters: Mapping[str, Any] | None = None,
    *,
    cell_seconds: int | None = None,
) -> list[Path]:
    """Execute lessons into `out` as .ipynb and .html, and return the .html paths.

    Each lesson gets those of the parameters that it has. Text such as "0.25" is read as a
    Python value where the lesson's default is one.
    """
    sources = find_lessons(lessons)
    if len({source.stem for source in sources}) < len(sources):
        raise InputError("Two of these lessons have the same name. Run them into two folders.")
    settings = _share_out(parameters or {}, sources)
    folder = _make_folder(out)
    for source in sources:
        _check_replaceable(folder / source.name, source)

    for source in sources:
        print(f"Running {source.stem}", flush=True)
        notebook, failure = _execute(source, settings[source], cell_seconds)
        target = folder / source.name
        notebook.metadata["capslib_run"] = _digest(notebook)
        _write(notebook, target)
        _write_html(notebook, target.with_suffix(".html"))
        if failure:
            raise InputError(f"Lesson {source.stem} failed: {failure}\nIts output is in {target}")
    return [folder / f"{source.stem}.html" for source in sources]


def refresh(lessons: Sequence[str | Path] = ()) -> None:
    """Execute the stored lessons in place, on phantoms, so that they hold no real X-ray."""
    for source in find_lessons(lessons):
        print(f"Refreshing {source.stem}", flush=True)
        with phantoms_only():
            notebook, failure = _execute(source, {})
        if failure:
            raise InputError(f"Lesson {source.stem} failed, and is left as it was: {failure}")
        _write(notebook, source)


@contextlib.contextmanager
def phantoms_only() -> Iterator[None]:
    """Kernels started in here see phantoms, the quick scale and an empty cache."""
    with (
        tempfile.TemporaryDirectory() as cache,
        _environment(CAPSLIB_HOME=cache, CAPSLIB_DATASET="phantoms", CAPSLIB_SCALE="quick"),
    ):
        yield


def read(path: Path) -> Notebook:
    import nbformat

    try:
        return nbformat.read(path, as_version=4)
    except (OSError, ValueError, AttributeError, nbformat.ValidationError) as error:
        raise InputError(f"{path} cannot be read as a notebook.") from error


def parameters_of(lesson: Path) -> dict[str, ast.expr]:
    """The names that the lesson's parameters cell sets, with their default expressions."""
    cells = [cell for cell in read(lesson).cells if "parameters" in cell.metadata.get("tags", [])]
    try:
        statements = [line for cell in cells for line in ast.parse(cell.source).body]
    except SyntaxError as error:
        raise InputError(f"The parameters cell of {lesson.stem} is not Python: {error}") from error
    return {
        ast.unparse(line.targets[0]): line.value
        for line in statements
        if isinstance(line, ast.Assign)
    }


def _find(wanted: str) -> Path:
    if wanted.endswith(".ipynb") and Path(wanted).is_file():
        return Path(wanted).resolve()
    for lesson in all_lessons():
        number, _, topic = lesson.stem.partition("_")
        if wanted in (number, str(int(number)), topic, lesson.stem, lesson.name):
            return lesson
    names = ", ".join(lesson.stem for lesson in all_lessons())
    raise InputError(f"There is no lesson {wanted!r}. Give a notebook's path, or one of {names}.")


def _share_out(parameters: Mapping[str, Any], sources: list[Path]) -> dict[Path, dict[str, Any]]:
    defaults = {source: parameters_of(source) for source in sources}
    known = sorted({name for names in defaults.values() for name in names})
    for name in parameters:
        if name not in known:
            raise InputError(f"There is no parameter {name!r}. Choose from: {', '.join(known)}.")
    return {
        source: {
            name: _typed(name, value, names[name])
            for name, value in parameters.items()
            if name in names
        }
        for source, names in defaults.items()
    }


def _typed(name: str, value: Any, default: ast.expr) -> Any:
    try:
        example = ast.literal_eval(default)
    except ValueError:  # a call, such as default_dataset(), which gives text
        example = ""
    if isinstance(example, str) or not isinstance(value, str):
        return os.fspath(value) if isinstance(value, Path) else value
    try:
        return ast.literal_eval(value)
    except (ValueError, SyntaxError):
        if example is None:
            return value
        raise InputError(f"{name} must be a value like {example!r}. Received: {value!r}") from None


def _execute(
    source: Path, parameters: dict[str, Any], cell_seconds: int | None = None
) -> tuple[Notebook, str | None]:
    """The executed notebook, as far as it got, and what stopped it."""
    import papermill
    from nbclient.exceptions import CellTimeoutError, DeadKernelError

    scale = parameters.get("SCALE", os.environ.get("CAPSLIB_SCALE"))
    cell_seconds = cell_seconds or CELL_SECONDS["full" if scale == "full" else "quick"]
    failure = None
    with tempfile.TemporaryDirectory() as scratch, _own_kernel():
        copy = Path(scratch, "lesson.ipynb")
        _write(read(source), copy)
        try:
            papermill.execute_notebook(
                copy,
                copy,
                parameters,
                kernel_name=KERNEL["name"],
                language="python",
                progress_bar=False,
                start_timeout=120,
                execution_timeout=cell_seconds,
                config=_kernel_config(),
                extra_arguments=["--log-level=CRITICAL"],  # it logs its own shutdown as an error
            )
        except papermill.PapermillExecutionError as error:
            failure = f"cell [{error.exec_count}] raised {error.ename}: {error.evalue}"
        except CellTimeoutError:
            failure = f"a cell ran for more than {cell_seconds} seconds"
        except DeadKernelError:
            failure = "its kernel died, perhaps for lack of memory"
        return _tidy(read(copy)), failure


def _kernel_config() -> Any:
    """Encrypt the link to the kernel where Jupyter can: recent kernels warn without it."""
    import zmq
    from jupyter_client.manager import KernelManager
    from traitlets.config import Config

    able = hasattr(KernelManager, "transport_encryption") and zmq.has("curve")
    return Config({"KernelManager": {"transport_encryption": "auto"}} if able else {})


def _tidy(notebook: Notebook) -> Notebook:
    """Drop timings, paths and widget state. A widget's static picture stays."""
    from nbformat import from_dict

    notebook.metadata = from_dict({"kernelspec": KERNEL, "language_info": {"name": "python"}})
    for cell in notebook.cells:
        cell.metadata.pop("papermill", None)
        cell.metadata.pop("execution", None)
        if not cell.metadata.get("tags"):
            cell.metadata.pop("tags", None)
        if cell.cell_type == "code":
            cell.outputs = _join_streams(cell.outputs)
            for output in cell.outputs:
                output.get("data", {}).pop(WIDGET_VIEW, None)
    return notebook


def _join_streams(outputs: list[Any]) -> list[Any]:
    """Printed text arrives in pieces that depend on timing. Of a progress bar, keep the end."""
    joined: list[Any] = []
    for output in outputs:
        if joined and output.output_type == "stream" and joined[-1].get("name") == output.name:
            joined[-1].text += output.text
        else:
            joined.append(output)
    for output in joined:
        if output.output_type == "stream":
            output.text = re.sub(r"(?m)^.*\r(?=[^\n])", "", output.text)
    return joined


def _digest(notebook: Notebook) -> str:
    return hashlib.sha256(json.dumps([c.source for c in notebook.cells]).encode()).hexdigest()[:16]


def _check_replaceable(target: Path, source: Path) -> None:
    """Only what an earlier run wrote, and nobody has edited since, may be replaced."""
    advice = "Choose another output folder, or move that file."
    if target.exists():
        earlier = read(target)
        if target.samefile(source) or earlier.metadata.get("capslib_run") != _digest(earlier):
            raise InputError(f"{target} is a lesson or holds someone's work. {advice}")
    page = target.with_suffix(".html")
    if page.exists() and not (page.is_file() and page.read_bytes().endswith(HTML_MARK)):
        raise InputError(f"{page} was not written by an earlier run. {advice}")


def _write(notebook: Notebook, path: Path) -> None:
    import nbformat

    path.write_bytes(f"{nbformat.writes(notebook)}\n".encode())


def _write_html(notebook: Notebook, path: Path) -> None:
    from nbconvert import HTMLExporter

    exporter = HTMLExporter(raw_template=HTML_TEMPLATE)
    page, _ = exporter.from_notebook_node(notebook, {"metadata": {"name": path.stem}})
    path.write_bytes(page.encode() + HTML_MARK)


def _make_folder(directory: str | Path) -> Path:
    folder = Path(directory)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot use {folder} as a folder: {error.strerror}") from error
    return folder


@contextlib.contextmanager
def _own_kernel() -> Iterator[None]:
    """Make the "python3" kernel this interpreter, whatever other kernels are installed."""
    from ipykernel.kernelspec import write_kernel_spec

    with tempfile.TemporaryDirectory() as folder:
        write_kernel_spec(Path(folder, "kernels", KERNEL["name"]))
        search_path = os.pathsep.join(filter(None, [folder, os.environ.get("JUPYTER_PATH")]))
        with _environment(JUPYTER_PATH=search_path):
            yield


@contextlib.contextmanager
def _environment(**variables: str) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


if __name__ == "__main__":
    try:
        refresh(sys.argv[1:])
    except InputError as error:
        sys.exit(str(error))
