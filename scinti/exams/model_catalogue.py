"""The recipes and bundled models of all examinations."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from scinti.core.errors import InputError
from scinti.models.inputs import Rules
from scinti.models.model import Model
from scinti.models.recipes import CUSTOM, Recipe

from . import EXAMS

RECIPES = {recipe.name: recipe for exam in EXAMS.values() for recipe in exam.recipes}
NAMES = (*RECIPES, CUSTOM)
BUNDLED = {
    name: exam.bundle.folder / f"{name}.safetensors"
    for exam in EXAMS.values()
    if exam.bundle
    for name in exam.bundle.names
}
_ANY = Rules.of_all([e.recipes[0].rules if e.recipes else Rules(features=e.definitions) for e in EXAMS.values()])


def recipe(name: str, *, label: str | None = None, inputs: Sequence[str] = (), hidden: int | None = None) -> Recipe:
    """The recipe of this name. `label` and `inputs` define `custom`; `hidden` resizes the main networks."""
    if name not in NAMES:
        raise InputError(f"there is no recipe {name!r}; choose from {', '.join(NAMES)}")
    if inputs and name != CUSTOM:
        raise InputError(f"the {name} recipe has its own inputs; to choose them, use --recipe custom")
    chosen = RECIPES.get(name) or Recipe.custom(label, inputs, _ANY)
    return chosen if hidden is None else chosen.resized(hidden)


def recipe_of(model: Model, label: str | None = None) -> Recipe:
    """What a cohort needs in order to test this model: its inputs, and labels as its recipe reads them."""
    card = model.card
    own = RECIPES.get(card.recipe) or Recipe.custom(label or card.target, model.inputs, _ANY)
    net = replace(own.main[0], target=own.target, inputs=model.inputs, segmental_only=False)
    return replace(own, main=(net,), others=(), unsided=None, optional=())


def rules_of(model: Model) -> Rules:
    return RECIPES[model.card.recipe].rules if model.card.recipe in RECIPES else _ANY


def load_model(name_or_path: str | Path) -> Model:
    """Load a model, which runs nothing from its file.

    Parameters
    ----------
    name_or_path
        The name of a bundled model, or a file that `train` wrote.

    Returns
    -------
    Model
        Printed, it shows its card.

    Raises
    ------
    InputError
        If the file is absent, damaged or from a newer release.
    """
    path = BUNDLED.get(name_or_path, Path(name_or_path)) if isinstance(name_or_path, str) else name_or_path
    if not path.is_file():
        raise InputError(f"{path}: no such model; give a file from `scinti train`, or one of {', '.join(BUNDLED)}")
    return Model.read(path)
