"""Every setting, once: type, default, range and help. Flags, YAML files and search spaces derive from here."""

from cmsm.config.data import DataSettings
from cmsm.config.presets import conf_file, conf_folder, read_yaml
from cmsm.config.rules import Group, Rule, build, check_names, pick, setting
from cmsm.config.runs import RunSettings, SearchSettings
from cmsm.config.training import Settings

__all__ = [
    "DataSettings",
    "Group",
    "Rule",
    "RunSettings",
    "SearchSettings",
    "Settings",
    "build",
    "check_names",
    "conf_file",
    "conf_folder",
    "pick",
    "read_yaml",
    "setting",
]
