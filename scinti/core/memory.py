"""How a process of scinti's own manages its memory. A program that imports scinti keeps its own settings."""

import gc

COLLECT_AFTER = 100_000  # Python looks for circular garbage after every 700 new objects. Studies leave little of it.
KEPT_BYTES = 30 << 20


def tune_for_many_small_arrays() -> None:
    """Spend less time on collecting garbage and on fetching memory. No result changes."""
    gc.set_threshold(COLLECT_AFTER)
    # Linux's allocator hands every large block back to the system, and must then fetch it anew for the next image.
    # Once it has freed a block of this size, it keeps all smaller ones for use again.
    bytes(KEPT_BYTES)
