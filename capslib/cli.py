"""The `capslib` command. Each subcommand imports what it needs, so that --help is instant."""

import csv
import sys
from pathlib import Path
from typing import Any

import click

from capslib import course
from capslib.errors import InputError, check_choice
from capslib.files import as_text
from capslib.prepare_command import prepare


class Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except BrokenPipeError:  # click ends quietly after `capslib predict ... | head`
            raise
        except (InputError, OSError) as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=Commands, commands=[prepare])
@click.version_option(package_name="capslib")
def main() -> None:
    """A course on capsule networks for chest X-rays. For teaching, not for diagnosis."""


@main.command(context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, metavar="[DIR] [JUPYTER OPTIONS]")
def lab(arguments: tuple[str, ...]) -> None:
    """Copy missing lessons to DIR (default: my-course) and open JupyterLab."""
    if arguments and not arguments[0].startswith("-"):
        course.lab(arguments[0], arguments[1:])
    else:
        course.lab(extra_args=arguments)


@main.command()
@click.argument("lessons", nargs=-1)
@click.option("--out", required=True, metavar="DIR", help="Where the .ipynb and .html files go.")
@click.option("-p", "parameters", nargs=2, multiple=True, metavar="NAME VALUE", help="A parameter.")
def run(lessons: tuple[str, ...], out: str, parameters: tuple[tuple[str, str], ...]) -> None:
    """Execute lessons, by number or path, without a browser. The default is all of them."""
    for page in course.run(lessons, out, dict(parameters)):
        click.echo(f"Wrote {page}")


@main.command()
@click.argument("model")
@click.option("--data", "name", required=True, metavar="NAME_OR_PATH", help="The images.")
@click.option("--source", metavar="PATH", help="Import the named data from this file or folder.")
@click.option("--labels", metavar="CSV", help="For your own images: file, label[, patient, split].")
@click.option("--size", default=48, show_default=True, help="Image side, in pixels.")
@click.option("--recipe", default="course", show_default=True, help="paper or course.")
@click.option("--epochs", type=int, help="Default: the recipe's.")
@click.option("--seed", default=0, show_default=True)
@click.option("--k", type=float, help="VSquash's ceiling.")
@click.option("--coupling", help="softmax, sigmoid or uniform.")
@click.option("--iterations", type=int, help="Of routing.")
@click.option("--width", type=float, help="Below 1 narrows the model.")
@click.option("--loss", help="margin or crossentropy.")
@click.option("--out", required=True, metavar="DIR", help="The run folder.")
@click.option("--overwrite", is_flag=True, help="Replace a run that is already there.")
def train(
    model: str, name: str, source: str | None, labels: str | None, size: int, **given: Any
) -> None:
    """Train MODEL and write a run folder. Repeat the command to resume a broken run."""
    from capslib import data, models, training

    settings = {key: given.pop(key) for key in ("recipe", "epochs", "seed", "out", "overwrite")}
    options = {option: value for option, value in given.items() if value is not None}
    # A slip should not have to wait for a download.
    check_choice("recipe", settings["recipe"], training.RECIPES)
    models.choose_parts(model, size, options)
    xrays = data.load(name, source=source, size=size, labels=labels)
    result = training.train(model, xrays, **settings, **options)
    click.echo(result.report().to_string())
    record = result.record
    click.echo(
        f"Validation chose epoch {record['best_epoch']}. Threshold: {record['threshold']:.3f}"
    )
    click.echo(f"The run is in {result.folder}")


@main.command()
@click.argument("model")
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
def predict(model: str, paths: tuple[Path, ...]) -> None:
    """Score image files, folders or zips and print a CSV table.

    MODEL is a run folder, or one of the shipped models: compact-caps or cnn.
    """
    from capslib import data, training

    result = training.Run(model)
    trained = f"{result.record['settings']['model']}, trained on {result.record['data']['title']}"
    click.echo(f"Model: {trained}. For teaching, not for diagnosis.", err=True)
    names, images, problems = data.read_images(paths, result.model.size)
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["file", "prediction", "score"])
    for file, score in zip(names, result.model.score(images), strict=True):
        prediction = data.CLASSES[int(score > result.model.threshold)]
        table.writerow([as_text(file), prediction, f"{score:.6f}"])
    if problems:
        raise InputError("\n".join([f"{len(problems)} could not be read:", *problems]))


@main.command()
@click.argument("patterns", nargs=-1)
@click.option(
    "--preset", type=click.Choice(["laptop", "full"]), default="laptop", show_default=True
)
@click.option("--out", required=True, type=click.Path(path_type=Path), help="The results folder.")
@click.option("--epochs", type=int, help="Replaces every run's own, for a trial.")
@click.option("--list", "only_list", is_flag=True, help="Name the runs, and train nothing.")
def reproduce(
    patterns: tuple[str, ...], preset: str, out: Path, epochs: int | None, only_list: bool
) -> None:
    """Run the experiments that --out lacks, and write their tables to tables.md there.

    PATTERNS, such as "paper_gwcmc_*", select runs by name. The full preset needs a GPU.
    """
    from capslib import results
    from capslib.results.report import tables
    from capslib.training import grid, reproduce

    experiments = grid.select(preset, patterns, epochs)
    if only_list:
        finished = results.names(out)
        for experiment in experiments:
            click.echo(
                f"{'finished' if experiment.name in finished else 'waiting':9}{experiment.name}"
            )
        return
    reproduce.reproduce(experiments, out)
    (out / "tables.md").write_text(tables(out), encoding="utf-8")
    click.echo(f"Wrote {out / 'tables.md'}")
