"""What a study is a search of. Its plan is stored with it, so that resuming needs only its name."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from cmsm.config import DataSettings, Settings, build, pick
from cmsm.errors import CmsmError
from cmsm.experiments.inputs import code_digest, digest_of, files_digest, named_files, rows_digest, teacher_digest
from cmsm.experiments.results import stored_settings
from cmsm.resources import names_a_file
from cmsm.rivals.table import rival_named
from cmsm.search.folds import SearchData, divide
from cmsm.search.space import read_space

FORMAT_VERSION = 2


@dataclass(frozen=True)
class StudyPlan:
    data: DataSettings
    settings: Settings  # of the first trial
    space_name: str
    space: dict[str, Any]
    fixed: list[str]  # settings that were given, and so left out of the space
    all_folds: bool
    digests: dict[str, str] = field(default_factory=dict)


def stored_plan(name: str, stored: Mapping[str, Any]) -> StudyPlan:
    if stored["format"] > FORMAT_VERSION:
        raise CmsmError(f"The study {name!r} was made by a newer cmsm. Upgrade to resume it.")
    space = {setting: entry for setting, entry in stored["space"].items() if setting in Settings.rules()}
    rest = stored["fixed"], stored.get("all_folds", True), stored["digests"]
    return StudyPlan(*stored_settings(stored), stored["space_name"], space, *rest)


def new_plan(chosen: Mapping[str, Any], space_name: str) -> tuple[StudyPlan, SearchData]:
    """A setting that was chosen is fixed, even if the space names it."""
    given = pick(Settings, chosen)
    settings = Settings.for_method(**given)
    if rival_named(settings.method):
        raise CmsmError(
            f"{settings.method} is a rival, and `cmsm tune` searches only a CMSM's settings. Use `cmsm cv`."
        )
    data = build(DataSettings, pick(DataSettings, chosen))
    decided = ("m", "block", "start") if names_a_file(settings.continue_from) else ()  # by the earlier model
    fixed = [*given, *decided]
    return _loaded(StudyPlan(data, settings, space_name, read_space(space_name, fixed), fixed, "folds" in chosen))


def resumed_plan(name: str, plan: StudyPlan, chosen: Mapping[str, Any]) -> tuple[StudyPlan, SearchData]:
    """The stored plan, unless what was chosen now would make new trials unlike the old. Files may have moved."""

    def refuse(difference: str) -> CmsmError:
        return CmsmError(f"The study {name!r} {difference}. Choose another --study for a new search.")

    data = replace(plan.data, **pick(DataSettings, chosen))
    given = pick(Settings, chosen)
    if "method" in given:
        given["method"] = Settings.for_method(method=given["method"]).method
    now, divided = _loaded(replace(plan, data=data, settings=replace(plan.settings, **given)))
    if now.digests["data"] != plan.digests["data"]:
        raise refuse(f"was run on other data: {data.data} does not hold the rows that {plan.data.data} held")
    # Other code may digest the same files differently, and then no old trial counts anyway.
    if now.digests["others"] != plan.digests["others"] and now.digests["code"] == plan.digests.get("code"):
        raise refuse("was run on other data: `also`, the lexicon, the teacher or another of its files has changed")
    before, after = (vars(each.data) | vars(each.settings) for each in (plan, now))
    movable = named_files(plan.settings).keys() & named_files(now.settings).keys()
    for setting in ["split", "folds", "split_seed", *Settings.rules()]:
        if setting in chosen and setting in plan.space:
            raise refuse(f"searches {setting}, so it cannot be fixed now")
        if before[setting] != after[setting] and setting not in movable:
            raise refuse(f"has {setting} {before[setting]}, not {after[setting]}")
    if "space" in chosen and read_space(chosen["space"], plan.fixed) != plan.space:
        raise refuse(f"searches the space {plan.space_name} as it was at the start, and {chosen['space']} differs")
    return now, divided


def _loaded(plan: StudyPlan) -> tuple[StudyPlan, SearchData]:
    divided = divide(plan.data, plan.settings, plan.all_folds)
    others = rows_digest(*divided.inputs.also), files_digest(divided.files), teacher_digest(plan.settings.teacher)
    digests = {"data": divided.inputs.dataset.digest, "others": digest_of(others), "code": code_digest()}
    return replace(plan, data=replace(plan.data, split=divided.final_fold.split), digests=digests), divided
