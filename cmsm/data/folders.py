"""One text a file, in folders named for their labels: pos/ and neg/, perhaps inside train/ and test/."""

from collections.abc import Sequence
from pathlib import Path

from cmsm.console import say
from cmsm.data.chunks import Chunk, Source, strings
from cmsm.data.labels import Place, label_key
from cmsm.data.layout import is_label
from cmsm.data.splits import PART_NAMES
from cmsm.data.streams import check_unpacked_size, line_blocks, open_bytes, reading
from cmsm.data.tables import Table


class Folders(Table):
    def __init__(self, root: Path, files: list[tuple[Path, str, str]], encoding: str) -> None:
        self.files, labels, parts = zip(*files, strict=True)
        check_unpacked_size(str(root), sum(file.stat().st_size for file in self.files))
        columns = [strings([_read(file, encoding) for file in self.files]), strings(labels), strings(parts)]
        chunks = iter([Chunk(columns, range(1, len(files) + 1))])
        super().__init__(str(root), Source("folders", ["text", "label", "split"], 3, chunks), whole=True)

    def place(self, column: int, chunk: Chunk | None = None) -> Place:
        return lambda row: f"{self.name}, file {self.files[row].relative_to(self.name)}: its folder"


def open_folders(root: Path, encoding: str, order: Sequence[str]) -> Table | None:
    """None unless there are text files under at least two labels."""
    with reading(str(root)):
        parts = [folder for folder in _inside(root) if folder.is_dir() and folder.name.lower() in PART_NAMES]
        folders = [folder for part in parts or [root] for folder in _inside(part) if folder.is_dir()]
        keys = set(map(label_key, order))
        if others := [folder for folder in folders if folder.name == "unsup" and "unsup" not in keys]:
            say(f"{root}: leaving out {', '.join(map(str, others))}, whose texts have no labels.")
        files = [
            (file, folder.name, folder.parent.name if parts else "train")
            for folder in folders
            if folder not in others
            for file in sorted(folder.rglob("*"))
            if file.is_file() and not _is_hidden(file.relative_to(folder)) and _is_text(file, folder.name, keys)
        ]
        return Folders(root, files, encoding) if len({label for _, label, _ in files}) > 1 else None


def _inside(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__")))


def _is_hidden(path: Path) -> bool:
    """Such as the copies that Jupyter keeps in .ipynb_checkpoints."""
    return any(part.startswith(".") for part in path.parts)


def _is_text(file: Path, label: str, keys: set[str]) -> bool:
    return file.suffix.lower() == ".txt" or (not file.suffix and (is_label(label) or label_key(label) in keys))


def _read(file: Path, encoding: str) -> str:
    with open_bytes(file) as stream:
        return b"".join(line_blocks(stream, str(file), encoding)).decode()
