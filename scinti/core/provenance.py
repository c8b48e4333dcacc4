"""What a result came from, as its table and its JSON give it. Nothing here identifies a patient."""

from typing import TypedDict

Told = dict[str, float | bool | str | list[float]]  # Options and settings, in the words of a manifest.


class GivenRoi(TypedDict):
    hash: str | None
    edited: bool


class PastDecision(TypedDict):
    decision: str
    name: str
    comment: str
    time: str


class ToldProtocol(TypedDict, total=False):
    institution: str
    settings: Told
    normal: dict[str, list[float | None]]  # Each range's ends, with None for an open one.


class Provenance(TypedDict, total=False):
    """Any key may be absent, since a result can come from a user's own table."""

    version: str
    digest: str  # Of scinti's code and weights.
    definitions: int  # The version of the features' definitions.
    camera: str | None
    files: list[str]
    hashes: list[str | None]  # The SHA-256 of each file; None for one that could not be read.
    settings: Told
    protocol: ToldProtocol  # If there is one.
    tracers: list[str]
    images: list[Told]  # The file, view and tracer of each image that is used, with its row of the manifest.
    rois: dict[str, GivenRoi]
    decisions: list[PastDecision]  # With a work folder, in order of time.
    traceback: str  # If scinti itself broke down.
