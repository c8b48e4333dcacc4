"""The queue of results. Where a file lies is its whole state, so a kill at any moment loses and repeats nothing.

An object's UIDs follow from its content. One that is sent again, because the kill came between the peer's answer and
our note of it, is therefore the same object to the peer.
"""

import threading
from collections.abc import Iterable, Mapping
from pathlib import Path

from scinti.formats.writer import stamp, write_durably

from .peers import Link, Peer, log
from .sending import Delivery, send

FIRST_RETRY_S, LONGEST_RETRY_S = 1.0, 60.0


class Outbox:
    def __init__(self, folder: Path) -> None:
        self.waiting, self.sent, self.refused = (folder / name for name in ("outbox", "sent", "refused"))
        self.is_current = threading.Event()  # Nothing leaves until the node has taken back what is outdated.
        self._wake, self._lock = threading.Event(), threading.Lock()
        for each in (self.waiting, self.sent, self.refused):
            each.mkdir(parents=True, exist_ok=True)
        for path in self.refused.glob("[!.]*"):  # The peer may have been set up for them since.
            path.replace(self.waiting / path.name)

    def add(self, objects: Mapping[str, bytes]) -> None:
        """Queue these, by name, unless they have gone already."""
        with self._lock:
            for name, data in objects.items():
                if not any((folder / name).exists() for folder in (self.waiting, self.sent)):
                    write_durably(self.waiting / name, data)
        self._wake.set()

    def holds(self, names: Iterable[str]) -> bool:
        return any((folder / name).exists() for name in names for folder in (self.waiting, self.refused))

    def take_back(self, names: Iterable[str]) -> None:
        with self._lock:
            for path in (folder / name for name in names for folder in (self.waiting, self.refused)):
                path.unlink(missing_ok=True)

    def has_sent(self, name: str) -> bool:
        return (self.sent / name).exists()

    def may_have_arrived(self, name: str) -> bool:
        with self._lock:
            return self.has_sent(name) or self._mark(name).exists()

    def deliver(self, peer: Peer, link: Link, stop: threading.Event) -> None:
        """Until told to stop. A new result ends the pause, so it never waits behind one that keeps failing."""
        pause_s = FIRST_RETRY_S
        while not stop.is_set():
            self._wake.clear()
            why = self.send_all(peer, link)
            if why:
                log.warning("Results are waiting for %s: %s. The next try is in %.0f s.", peer, why, pause_s)
            self._wake.wait(pause_s if why else FIRST_RETRY_S)
            pause_s = min(2 * pause_s, LONGEST_RETRY_S) if why else FIRST_RETRY_S

    def send_all(self, peer: Peer, link: Link) -> str:
        """One try for each object. Returns why any must wait."""
        # What has failed before goes last.
        paths = sorted(self.waiting.glob("[!.]*"), key=lambda p: (self._mark(p.name).exists(), stamp(p) or ()))
        delay = ""
        try:
            for path, delivery, why in send(paths if self.is_current.is_set() else [], peer, link, self._leaving):
                if delivery is Delivery.LATER:
                    delay = f"{why} ({path.name})"
                else:
                    self._finish(path, delivery, why)
        except OSError as error:  # Such as a full disk.
            return str(error.strerror)
        return delay

    def _leaving(self, path: Path) -> bool:
        """From here on the peer may hold the object, even if no answer ever comes."""
        with self._lock:
            if leaves := self.is_current.is_set() and path.exists():
                write_durably(self._mark(path.name), b"")
        return leaves

    def _finish(self, path: Path, delivery: Delivery, why: str) -> None:
        with self._lock:
            if path.exists():  # If it was taken back while under way, its mark stays to say that it left.
                path.replace((self.refused if delivery is Delivery.REFUSED else self.sent) / path.name)
                self._mark(path.name).unlink(missing_ok=True)
        say = log.info if delivery is Delivery.SENT else log.warning if delivery is Delivery.WARNING else log.error
        say("%s: %s%s.", path.name, delivery, f" ({why})" * bool(why))

    def _mark(self, name: str) -> Path:
        return self.waiting / f".{name}.left"
