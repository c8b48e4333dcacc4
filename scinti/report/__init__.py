"""Pictures and pages that let a physician check every number."""

from .bitmaps import thumbnail
from .index import entry, write_index
from .pages import write_comparison, write_page
from .screen import write_screen
from .sheet import Sheet

__all__ = ["Sheet", "entry", "thumbnail", "write_comparison", "write_index", "write_page", "write_screen"]
