"""The sign-offs of release 0.2.0, which knew a study by its name and by a fingerprint of all its inputs."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import product
from typing import Any

from scinti.core.plan import Plan
from scinti.core.result import Status
from scinti.formats import images
from scinti.formats.rois import RoiFolder
from scinti.outputs import provenance

from .entries import Decision
from .folder import Work
from .outlines import edits_of

VERSION = "0.1.0"  # What that release called itself.


class EarlierRelease:
    def __init__(self, work: Work) -> None:
        self._work = work
        self._fingerprints: dict[object, tuple[frozenset[str], set[str]]] = {}

    def studies_signed(self, fingerprint: str, plans: Sequence[Plan]) -> list[Plan] | None:
        """The studies that have the files which were signed. None if the fingerprint does not tell."""
        if not re.fullmatch(r"[0-9a-f]{24}", fingerprint):
            return None
        signed = set(self._journal[fingerprint]["provenance"]["hashes"]) if fingerprint in self._journal else set()
        known = ((plan, *self._of(plan)) for plan in plans)
        return [plan for plan, files, own in known if fingerprint in own or files & signed] or None

    def shown(self, decision: Decision) -> dict[str, Any]:
        """The fields of an acceptance that say what it covers, if the worklist's journal still has that result."""
        result = self._journal.get(decision.fingerprint) if decision.decision == Status.ACCEPTED else None
        if not result:
            return {}
        return {
            "values": {name: value for name, value in result["features"].items() if value is not None},
            "doubts": tuple(flag["code"] for flag in result["flags"] if flag["review"]),
        }

    @cached_property
    def _journal(self) -> dict[str, Mapping[str, Any]]:
        """The results that `review` last listed, by their fingerprints."""
        path, found = self._work.folder / ".worklist.resume", {}
        for line in path.read_bytes().splitlines() if path.is_file() else ():
            with suppress(ValueError, KeyError, TypeError):  # A kill can tear a line.
                result = json.loads(line)["result"]
                origin = result["provenance"]
                edits = {name: roi["hash"] for name, roi in origin["rois"].items() if roi["edited"]}
                if origin["version"] == VERSION:
                    found[_fingerprint(origin, edits, origin["settings"])] = result
        return found

    @cached_property
    def _rois(self) -> RoiFolder:
        return self._work.rois()

    def _of(self, plan: Plan) -> tuple[frozenset[str], set[str]]:
        """The checksums of its files, and the fingerprints that it had with and without today's corrections."""
        key = tuple(plan.items)
        if key not in self._fingerprints:
            origin = provenance.of(plan, {})
            variants = product(({}, edits_of(plan, self._rois)), ({}, origin["settings"]))
            self._fingerprints[key] = (
                frozenset(filter(None, map(images.sha256, plan.paths))),
                {_fingerprint(origin, *variant) for variant in variants},
            )
        return self._fingerprints[key]


def _fingerprint(origin: Mapping[str, Any], edits: Mapping[str, str | None], settings: Mapping[str, Any]) -> str:
    roles = sorted(json.dumps({**image, "file": None}, sort_keys=True) for image in origin["images"])
    parts = [VERSION, sorted(map(str, origin["hashes"])), roles, edits, settings]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]
