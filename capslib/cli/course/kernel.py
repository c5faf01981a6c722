"""The kernel that executes a lesson: which Python it is, what it sees and how long it may take."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from capslib.cli.course.notebook_files import KERNEL, Notebook, read, tidy, write

CELL_SECONDS = {"quick": 15 * 60, "full": 24 * 60 * 60}  # the time limit for one cell
# The kernel logs its own shutdown as an error, and now and then so does its event loop.
QUIET = [
    "--log-level=CRITICAL",
    "--IPKernelApp.exec_lines=__import__('logging').getLogger('asyncio').setLevel('CRITICAL')",
]


def execute(
    notebook: Notebook, parameters: dict[str, Any], cell_seconds: int | None = None
) -> tuple[Notebook, str | None]:
    """The executed notebook, as far as it got, and what stopped it."""
    import papermill
    from nbclient.exceptions import CellTimeoutError, DeadKernelError

    scale = parameters.get("SCALE", os.environ.get("CAPSLIB_SCALE"))
    cell_seconds = cell_seconds or CELL_SECONDS["full" if scale == "full" else "quick"]
    failure = None
    with (
        tempfile.TemporaryDirectory() as scratch,
        own_kernel(),
        environment(JPY_SESSION_NAME=f"{scratch}/source.ipynb"),  # where solutions are looked up
    ):
        copy = Path(scratch, "lesson.ipynb")
        write(notebook, Path(scratch, "source.ipynb"))
        try:
            papermill.execute_notebook(
                Path(scratch, "source.ipynb"),
                copy,
                parameters,
                kernel_name=KERNEL["name"],
                language="python",
                progress_bar=False,
                start_timeout=120,
                execution_timeout=cell_seconds,
                iopub_timeout=cell_seconds,  # a flood of output arrives long after its cell ends
                config=_kernel_config(),
                extra_arguments=QUIET,
            )
        except papermill.PapermillExecutionError as error:
            failure = f"cell [{error.exec_count}] raised {error.ename}: {error.evalue}"
        except CellTimeoutError:
            failure = f"a cell ran for more than {cell_seconds} seconds"
        except DeadKernelError:
            failure = "its kernel died, perhaps for lack of memory"
        return tidy(read(copy)), failure


@contextlib.contextmanager
def phantoms_only() -> Iterator[None]:
    """Kernels started in here see phantoms, the quick scale and an empty cache."""
    with (
        tempfile.TemporaryDirectory() as cache,
        environment(CAPSLIB_HOME=cache, CAPSLIB_DATASET="phantoms", CAPSLIB_SCALE="quick"),
    ):
        yield


@contextlib.contextmanager
def own_kernel() -> Iterator[None]:
    """Make the "python3" kernel this interpreter, whatever other kernels are installed."""
    from ipykernel.kernelspec import write_kernel_spec

    with tempfile.TemporaryDirectory() as folder:
        write_kernel_spec(Path(folder, "kernels", KERNEL["name"]))
        search_path = os.pathsep.join(filter(None, [folder, os.environ.get("JUPYTER_PATH")]))
        with environment(JUPYTER_PATH=search_path):
            yield


def _kernel_config() -> Any:
    """Encrypt the link to the kernel where Jupyter can: recent kernels warn without it."""
    import zmq
    from jupyter_client.manager import KernelManager
    from traitlets.config import Config

    able = hasattr(KernelManager, "transport_encryption") and zmq.has("curve")
    return Config({"KernelManager": {"transport_encryption": "auto"}} if able else {})


@contextlib.contextmanager
def environment(**variables: str) -> Iterator[None]:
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
