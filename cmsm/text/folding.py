"""Former names of what is now in `batches`."""

from cmsm.text.batches import MAX_TEXT_LENGTH, Batch, as_list

__all__ = ["MAX_TEXT_LENGTH", "TEXTS_PER_BATCH", "as_list", "pack"]
TEXTS_PER_BATCH = 2048


def pack(texts: list[str], first_item: int = 0) -> bytes:
    from cmsm.text.batches import _check

    _check(texts, first_item)
    return Batch(texts, 0, len(texts)).pack()
