"""Options of the commands that use the DICOM network."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from scinti.core.errors import InputError
from scinti.pacs.peers import TIMEOUT_S, Link, Peer, Tls, checked_title, log

from .options import FILE, together


def _parsed(parse: Callable[[str], Any]) -> Callable[[click.Context, click.Parameter, str | None], Any]:
    def callback(ctx: click.Context, param: click.Parameter, text: str | None) -> Any:
        try:
            return None if text is None else parse(text)
        except InputError as error:
            raise click.BadParameter(str(error)) from None

    return callback


PEER: dict[str, Any] = {"metavar": "AET@HOST:PORT", "callback": _parsed(Peer.parse)}
listening_options = together(
    click.option("--host", default="127.0.0.1", show_default=True, help="Listen here; 0.0.0.0 is every address."),
    click.option(
        "--allow", metavar="AET[@HOST]", multiple=True, help="A caller to accept. Needed beyond the loopback."
    ),
)


def network_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command its `link`, and a log on standard error."""

    @wraps(command)
    def with_tls(**options: Any) -> None:
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"))
        log.handlers, log.propagate, log.level = [handler], False, logging.INFO
        tls = Tls(*(options.pop(name) for name in ("tls_cert", "tls_key", "tls_ca")))
        tls.context(serving=False)  # A wrong file should stop the command now, and not its first connection.
        command(link=Link(options.pop("aet"), tls, options.pop("timeout")), **options)

    return together(
        click.option(
            "--aet", default="SCINTI", show_default=True, callback=_parsed(checked_title), help="Our AE title."
        ),
        click.option(
            "--timeout",
            metavar="SECONDS",
            type=click.FloatRange(0, min_open=True),
            default=TIMEOUT_S,
            show_default=True,
            help="How long to wait for the peer's next answer.",
        ),
        click.option("--tls-cert", type=FILE, help="Our certificate. Any of these three turns TLS on."),
        click.option("--tls-key", type=FILE, help="Its private key, if that is in a file of its own."),
        click.option("--tls-ca", type=FILE, help="Accept only peers whose certificates these authorities signed."),
    )(with_tls)
