"""Writing a work folder's manifest.csv. `discover/corrections.py` reads it."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from scinti.core.item import Item
from scinti.core.plan import Plan
from scinti.discover.corrections import IMAGE, located

from .folder import Rows, Work, edited

FIRST_COLUMNS = ("file", IMAGE)


def with_cells(work: Work, rows: Rows, changes: Mapping[Item, Mapping[str, str]]) -> Rows:
    """The rows with these cells of these images changed. A blank takes a correction back."""
    rows = list(map(dict, rows))
    for item, cells in changes.items():
        own = [row for row in rows if row.get(IMAGE) == item.stack.digest]
        if not own:
            rows.append(row := {"file": _cell(work, item), IMAGE: item.stack.digest})
            own = [row]
        for row in own:
            row.update(cells)
    return [row for row in rows if any(cell for column, cell in row.items() if column not in FIRST_COLUMNS)]


def tie_to_images(work: Work, plans: Sequence[Plan]) -> None:
    """Give each row the digest of its image, so that it outlasts a renaming, and name each image's present file."""
    if not work.manifest.is_file():
        return
    items = sorted((item for plan in plans for item in plan.items), key=lambda item: item.stack.place)
    by_digest, by_name = {item.stack.digest: item for item in items}, {plan.name: plan for plan in plans}
    by_path: dict[Path, list[Item]] = defaultdict(list)
    for item in items:
        by_path[item.stack.path.resolve()].append(item)
    with edited(work.manifest, FIRST_COLUMNS) as rows:
        paths = [
            located(work.manifest, row["file"]) if row.get("file") and not row.get(IMAGE) else None for row in rows
        ]
        count, seen, tied = Counter(paths), Counter[Path](), []
        for row, path in zip(rows, paths, strict=True):
            if path:
                # A file with a row for each of its images has them in the images' order.
                own = by_path.get(path, [])
                own = own[seen[path] :][:1] if count[path] == len(own) else own
                seen[path] += 1
            elif row.get(IMAGE):
                own = [by_digest[row[IMAGE]]] if row[IMAGE] in by_digest else []
            else:
                plan = by_name.get(row.get("study", ""))
                own = (plan.used or plan.items)[:1] if plan else []
            tied += [_tied(work, row, item) for item in own] or [row]
        rows[:] = tied


def _tied(work: Work, row: Mapping[str, str], item: Item) -> dict[str, str]:
    """Beside a file, `study` says which study the file belongs to. So a row that names only a study gains no file."""
    return {**row, IMAGE: item.stack.digest, **({"file": _cell(work, item)} if row.get("file") else {})}


def _cell(work: Work, item: Item) -> str:
    path = item.stack.path.resolve()
    same_drive = path.drive == work.folder.resolve().drive
    return (Path(os.path.relpath(path, work.folder.resolve())) if same_drive else path).as_posix()
