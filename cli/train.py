"""`scinti train`"""

from pathlib import Path
from typing import Any

import click

from .cohort_options import check_recipe, label_options, recipe_options
from .options import NEW_FILE, guard_inputs


@click.command()
@recipe_options
@label_options
@click.option("--population", metavar="TEXT", help="Who the patients were. Every prediction repeats it.")
@click.option("-o", "--output", type=NEW_FILE, required=True, help="The model file, such as ours.safetensors.")
def train(table: Path, labels: Path | None, output: Path, **options: Any) -> None:
    """Train a model on your own cohort, for `predict --model`.

    TABLE is the output of `extract`, or any table with the recipe's inputs.

    \b
    Example:
      scinti train features.csv --labels labels.csv --recipe regional -o ours.safetensors
    """
    check_recipe(options["recipe"], options["label"], options["inputs"])
    guard_inputs([output], [table, labels])

    from scinti.models import experiments

    model = experiments.train(table, labels, name=output.stem, **options)
    model.save(output)
    click.echo(f"{output}\n{model}", err=True)
