"""The web server. Only this computer can reach it, and only with the secret in its link."""

import base64
import binascii
import secrets
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from flask import Flask, Response, abort, jsonify, make_response, render_template, request, send_from_directory
from jinja2 import ChoiceLoader, FileSystemLoader
from werkzeug.wrappers import Response as AnyResponse

from scinti.core.errors import InputError, ScintiError
from scinti.core.stack import MAX_SIDE_PX
from scinti.outputs.report import Sheet, html, page

from . import screen
from .desk import Desk, Opened, Outdated

LOOPBACK = "127.0.0.1"
WEB, SHARED = Path(__file__).with_name("web"), Path(html.__file__).with_name("templates")
ASSETS = {"app.js": WEB, "viewer.js": WEB, "worklist.js": WEB, "review.css": WEB, "style.css": SHARED}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; form-action 'none'",
    "Referrer-Policy": "same-origin",  # The secret is in the path.
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def create(desk: Desk, token: str) -> Flask:
    """A study is asked for by its name and never by a path, so no other file can be served."""
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = 2 * MAX_SIDE_PX**2
    app.jinja_loader = ChoiceLoader([FileSystemLoader(WEB), FileSystemLoader(SHARED)])
    app.jinja_env.filters.update(html.environment().filters)
    app.jinja_env.globals.update(html.environment().globals)

    @app.before_request
    def guard() -> None:
        # Another site's page can make the browser call this address, also under a name of its own that leads here.
        ours = [f"{name}:{request.environ['SERVER_PORT']}" for name in (LOOPBACK, "localhost")]
        origin = request.headers.get("Origin", None if request.method == "POST" else f"http://{ours[0]}")
        if request.headers.get("Host") not in ours or origin not in [f"http://{host}" for host in ours]:
            abort(403)
        if not secrets.compare_digest(request.path.split("/")[1].encode(), token.encode()):
            abort(403, "Open the link that `scinti review` printed.")

    @app.after_request
    def protect(response: Response) -> Response:
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    @app.errorhandler(ScintiError)
    @app.errorhandler(OSError)
    def refuse(error: Exception) -> tuple[Response, int]:
        return jsonify(error=str(error)), 409 if isinstance(error, Outdated) else 400

    @app.get(f"/{token}/")
    def home() -> str:
        return render_template("app.html")

    @app.get(f"/{token}/<name>")
    def asset(name: str) -> AnyResponse:
        kind = "text/javascript" if name.endswith(".js") else "text/css"
        return send_from_directory(ASSETS.get(name) or abort(404), name, mimetype=kind)

    @app.get(f"/{token}/api/studies")
    def studies() -> Response:
        worklist = desk.worklist
        seen, logged = request.args.get("seen", 0, int), len(worklist.log)
        return jsonify(rows=worklist.log[seen:logged], seen=logged, measured=worklist.measured, total=worklist.total)

    def opened(name: str) -> Opened:
        return desk.open(name) or abort(make_response(jsonify(error="No study has this name now."), 404))

    def shown(name: str) -> Response:
        now = opened(name)
        blind = "blind" in request.args and not desk.has_read(name, _reader())
        return jsonify(screen.study(desk.work, now, blind=blind, film=request.method == "GET"))

    @app.get(f"/{token}/api/study")
    def study() -> Response:
        with desk.archive.lock:
            return shown(_study())

    @app.get(f"/{token}/report")
    def report() -> Response:
        with desk.archive.lock:
            now = opened(_study())
            # The page carries its own policy, which allows its inline script and nothing from elsewhere.
            return Response(
                page(Sheet(now.found, now.prediction)), headers={"Content-Security-Policy": "frame-ancestors 'none'"}
            )

    changes: Mapping[str, Callable[[Opened, Mapping[str, Any]], None]] = {
        "region": lambda now, body: desk.set_region(now, str(body["region"]), _labels(body["labels"])),
        "settings": lambda now, body: desk.set_settings(now, _texts(body["cells"])),
        "image": lambda now, body: desk.set_image(now, int(body["index"]), _texts(body["cells"])),
        "reading": lambda now, body: desk.read(now, _reader(), {k: float(v) for k, v in body["cells"].items()}),
        "sign": lambda now, body: desk.sign(now, str(body["decision"]), _reader(), str(body["comment"])),
    }

    @app.post(f"/{token}/api/<kind>")
    def change(kind: str) -> Response:
        body, apply = request.get_json(), changes.get(kind) or abort(404)
        with desk.archive.lock:
            try:
                apply(before := desk.require(_study(), body["revision"]), body)
            except InputError:
                raise
            except (KeyError, TypeError, ValueError, AttributeError, binascii.Error):
                abort(400)
            return shown(desk.name_now(before))

    return app


def _study() -> str:
    return request.args.get("study", "")


def _reader() -> str:
    return request.args.get("reader", "")


def _texts(cells: Mapping[str, Any]) -> dict[str, str]:
    return {name: str(value).strip() for name, value in cells.items()}


def _labels(text: str | None) -> Any:
    return None if text is None else np.frombuffer(base64.b64decode(text, validate=True), np.uint8)
