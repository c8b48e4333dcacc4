"""What has happened to a study: every decision, and every result that the node made for the PACS."""

from collections.abc import Iterator
from datetime import datetime

from scinti.core.text import listed
from scinti.work.entries import LIFTED, REFILED
from scinti.work.folder import Work
from scinti.work.record import MOST_CHANGES_NAMED, changes

from .desk import Opened


def history(opened: Opened, work: Work) -> list[tuple[datetime, str]]:
    """Sentences with their times, the latest first."""
    return sorted([*_decisions(opened), *_sendings(opened, work)], reverse=True)


def difference_at_pacs(opened: Opened, work: Work) -> str:
    """An upgrade sends nothing, so the PACS can hold other numbers than the screen shows."""
    result, filed = opened.found.result, opened.record.filed
    if not (filed and any((work.folder / "sent" / name).exists() for name in filed[-1].objects)):
        return ""
    last = filed[-1]
    now = {name: value for name in last.values if (value := result.features.get(name)) is not None}
    found = [f"the status went from {last.status} to {result.status}"] * (last.status != result.status)
    found += changes({name: last.values[name] for name in last.values.keys() & result.features}, now, result.exam)
    return f"Since the PACS got result #{last.report.tag}, {listed(found, MOST_CHANGES_NAMED)}." if found else ""


def _decisions(opened: Opened) -> Iterator[tuple[datetime, str]]:
    for each in opened.record.decisions:
        what = f"{'Withdrawn' if each.decision == LIFTED else each.decision.capitalize()} by {each.name}"
        what = "Received again under another patient" if each.decision == REFILED else what
        yield each.time, f"{what}: {each.comment}" if each.comment else what


def _sendings(opened: Opened, work: Work) -> Iterator[tuple[datetime, str]]:
    fates = {"outbox": "is waiting for the PACS", "refused": "was refused by the PACS", "sent": "went to the PACS"}
    for each in opened.record.filed:
        found = (
            fate for folder, fate in fates.items() if any((work.folder / folder / n).exists() for n in each.objects)
        )
        yield each.time, f"Result #{each.report.tag} ({each.status}) {next(found, 'was taken back before it went')}"
