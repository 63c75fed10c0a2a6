"""`make english`. The teacher and its labels are kept in the cache, so a build that was stopped goes on from there."""

import sys

from cmsm.errors import CmsmError
from cmsm.files import cache_folder
from cmsm.loading import READY_MODELS
from recipes.english import student, teacher

try:
    teacher.tune(folder := cache_folder() / "english" / "teacher")
    model = student.train(student.all_rows(folder))
    model.save(path := READY_MODELS["english"])
except CmsmError as error:
    sys.exit(str(error))
print(f"Wrote {path}: {len(model.words):,} words, {path.stat().st_size / 1e6:.1f} MB.")
