"""What a study is a search of. Its plan is stored with it, so that resuming needs only its name."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import optuna
from optuna.storages import BaseStorage

from cmsm.config import DataSettings, Settings, build, pick
from cmsm.errors import CmsmError
from cmsm.experiments.inputs import digest_of, files_digest, load_inputs, pack_files
from cmsm.resources import names_a_file
from cmsm.rivals.table import RIVALS
from cmsm.search.space import read_space
from cmsm.search.trial_folds import SearchData, divide

FORMAT_VERSION = 1
PLAN = "cmsm.plan"  # the study's user attribute


@dataclass(frozen=True)
class StudyPlan:
    data: DataSettings
    settings: Settings  # of the first trial
    space_name: str
    space: dict[str, Any]
    fixed: list[str]  # settings that were given, and so left out of the space
    digests: dict[str, str] = field(default_factory=dict)

    def stored(self) -> dict[str, Any]:
        return {"format": FORMAT_VERSION, **asdict(self)}


def stored_plan(storage: BaseStorage, name: str) -> StudyPlan | None:
    if name not in optuna.get_all_study_names(storage):
        return None
    study = optuna.load_study(study_name=name, storage=storage)
    stored = study.user_attrs.get(PLAN)
    if stored is None:
        if study.get_trials(deepcopy=False):
            raise CmsmError(f"The study {name!r} was not made by cmsm. Choose another --study.")
        return None
    if stored["format"] > FORMAT_VERSION:
        raise CmsmError(f"The study {name!r} was made by a newer cmsm. Upgrade to resume it.")
    data = build(DataSettings, pick(DataSettings, stored["data"]))
    settings = build(Settings, pick(Settings, stored["settings"]))
    return StudyPlan(data, settings, stored["space_name"], stored["space"], stored["fixed"], stored["digests"])


def new_plan(chosen: Mapping[str, Any], space_name: str) -> tuple[StudyPlan, SearchData]:
    """A setting that was chosen is fixed, even if the space names it."""
    given = pick(Settings, chosen)
    settings = Settings.for_method(**given)
    if settings.method in RIVALS:
        raise CmsmError(f"{settings.method} is a rival, which searches its own settings on every fold. Use `cmsm cv`.")
    data = build(DataSettings, pick(DataSettings, chosen))
    fixed = [*given, *(("m", "block", "start") if names_a_file(settings.continue_from) else ())]
    return _loaded(StudyPlan(data, settings, space_name, read_space(space_name, fixed), fixed))


def resumed_plan(name: str, plan: StudyPlan, chosen: Mapping[str, Any]) -> tuple[StudyPlan, SearchData]:
    """The stored plan, unless what was chosen now would make new trials unlike the old. Files may have moved."""

    def refuse(difference: str) -> CmsmError:
        return CmsmError(f"The study {name!r} {difference}. Choose another --study for a new search.")

    data = replace(plan.data, **pick(DataSettings, chosen))
    settings = replace(plan.settings, **pick(Settings, chosen))
    now, divided = _loaded(replace(plan, data=data, settings=settings))
    if now.digests["data"] != plan.digests["data"]:
        raise refuse(f"was run on other data: {data.data} does not hold the rows that {plan.data.data} held")
    if now.digests != plan.digests:
        raise refuse("was run on other data: `also`, the lexicon, the teacher or another of its files has changed")
    before, after = (vars(each.data) | vars(each.settings) for each in (plan, now))
    for setting in ["split", "folds", "split_seed", *Settings.rules()]:
        if setting in chosen and setting in plan.space:
            raise refuse(f"searches {setting}, so it cannot be fixed now")
        if before[setting] != after[setting] and setting not in divided.files:
            raise refuse(f"has {setting} {before[setting]}, not {after[setting]}")
    if "space" in chosen and read_space(chosen["space"], plan.fixed) != plan.space:
        raise refuse(f"searches the space {plan.space_name} as it was at the start, and {chosen['space']} differs")
    return now, divided


def _loaded(plan: StudyPlan) -> tuple[StudyPlan, SearchData]:
    inputs, files = load_inputs(plan.data), pack_files(plan.settings)
    divided = divide(inputs, files, plan.data)
    digests = {
        "data": inputs.dataset.digest,
        "others": digest_of([other.digest for other in inputs.also], files_digest(plan.settings, files)),
    }
    return replace(plan, data=replace(plan.data, split=divided.folds[0].split), digests=digests), divided
