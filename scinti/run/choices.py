"""The settings and the model that a work folder keeps, so that every command gives the numbers that were reviewed."""

from dataclasses import replace
from pathlib import Path

from scinti.core.hints import NO_HINTS
from scinti.core.protocol import Protocol
from scinti.core.text import listed, option
from scinti.discover.protocol_file import read_protocol
from scinti.exams import Settings
from scinti.exams.model_catalogue import BUNDLED
from scinti.formats.writer import write_durably
from scinti.work.folder import MODEL_FILE, Choices, Work

from .options import Options
from .predictor import Predictor
from .task import Say


def remembered(options: Options, model: str | None, say: Say, *, by_node: bool = False) -> Options:
    """Store the general settings, the protocol and the model in the work folder. Returns the options that still apply.

    A node's folder keeps the node's choices, since the numbers that a reviewer accepts must be those that it sends.
    """
    assert options.work
    work, settings, digest = options.work, options.hints.settings, Predictor().with_model(model).model_digest
    if (own := work.choices()).by_node and not by_node:
        agreeing = {"work", *(name for name, value in settings.items() if own.settings.get(name) == value)}
        unused = [name for name in options.for_files if name not in agreeing]
        unused += ["model"] if model and digest != Predictor().with_model(model_of(work, own)).model_digest else []
        unused += ["protocol"] if options.hints.protocol not in (None, protocol_of(work)) else []
        if unused:
            say(f"Not used, because the node's own options hold in its folder: {listed(map(option, unused))}.")
        return replace(options, hints=NO_HINTS, manifest=None)
    if model and model not in BUNDLED:
        write_durably(work.folder / MODEL_FILE, Path(model).read_bytes())
    if options.hints.protocol:
        write_durably(work.protocol, options.hints.protocol.text.encode())
    work.choose(
        Choices(
            settings={name: value for name, value in settings.items() if not Settings.declared()[name].personal},
            model=model if not model or model in BUNDLED else MODEL_FILE,
            by_node=by_node,
        )
    )
    return replace(options, hints=replace(options.hints, protocol=None))  # The folder's copy holds from now on.


def protocol_of(work: Work) -> Protocol | None:
    return read_protocol(work.protocol) if work.protocol.is_file() else None


def model_of(work: Work, choices: Choices) -> str | Path | None:
    return work.folder / MODEL_FILE if choices.model == MODEL_FILE else choices.model
