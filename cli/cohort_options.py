"""Options of the commands that read labels."""

import click

from scinti.exams.model_catalogue import NAMES

from .options import FILE, NEW_FOLDER, together


def names(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> list[str]:
    """A list given with commas, or by repeating the option."""
    return [name.strip() for text in given for name in text.split(",") if name.strip()]


def check_recipe(recipe: str | None, label: str | None, inputs: list[str]) -> None:
    if recipe == "custom" and not (label and inputs):
        raise click.UsageError("--recipe custom needs --label COLUMN and --inputs A,B,C")
    if recipe not in ("custom", None) and inputs:
        raise click.UsageError(f"the {recipe} recipe has its own inputs; to choose them, use --recipe custom")


label_options = together(
    click.argument("table", type=FILE),
    click.option("--labels", type=FILE, help="Outcomes, joined on `study`. Not needed where TABLE holds them."),
    click.option("--positive", metavar="VALUE", help="The label's positive value, if it is not 1 or yes."),
    click.option("--negative", metavar="VALUE", help="Its negative values, if there are several; others are left out."),
    click.option("--seed", type=click.IntRange(0, 2**32), default=0, help="The same seed gives the same result."),
)

recipe_options = together(
    click.option(
        "--recipe", type=click.Choice(NAMES, case_sensitive=False), help="Which inputs and networks to train."
    ),
    click.option("--label", metavar="COLUMN", help="The outcome's column, if it is not the recipe's usual one."),
    click.option(
        "--inputs",
        metavar="A,B,C",
        multiple=True,
        callback=names,
        help="The custom recipe's columns; * matches any text.",
    ),
    click.option("--hidden", type=click.IntRange(1, 256), help="Hidden units, in place of the recipe's."),
    click.option("--simulated", is_flag=True, help="These are not patients. scinti's own simulations are recognised."),
)

accuracy_options = together(
    click.option(
        "--specificity",
        type=click.FloatRange(0, 1),
        default=0.9,
        show_default=True,
        help="Report the sensitivity at this specificity.",
    ),
    click.option("--report", type=NEW_FOLDER, help="Write evaluation.html here, and each figure as SVG and PDF."),
)
