"""Detection of unknown and misspelt names in the settings sources."""

from collections.abc import Callable, Collection

from agentkit.errors import AgentkitError, build_unknown_name_error, find_close_names
from agentkit.settings_sources import EXPORTED_NAMES_VARIABLE, SettingsSource, get_variable_name

_PREFIX = "AGENTKIT_"
_NON_OPTION_VARIABLES = (
    *("AGENTKIT_DEBUG", "AGENTKIT_HOME", "AGENTKIT_TOKEN", EXPORTED_NAMES_VARIABLE),
    *("AGENTKIT_FALLBACK_API_KEY", "AGENTKIT_WEBHOOK_SECRET", "OPENAI_API_KEY"),
)
# Plugins read their credentials from variables that they do not declare.
_CREDENTIAL_SUFFIXES = ("_KEY", "_PASSWORD", "_SECRET", "_TOKEN")
_MISTAKEN_NAMES = {"AGENTKIT_BASE_URL": "OPENAI_BASE_URL", "AGENTKIT_API_KEY": "OPENAI_API_KEY"}
# Similarities from which an undeclared name counts as a misspelling of a declared one.
_MISSPELLING_SIMILARITY = 0.8
_FOREIGN_NAME_SIMILARITY = 0.9


def validate_keys(
    source: SettingsSource, options: Collection[str], list_tables: Callable[[], Collection[str]]
) -> None:
    """Raise `AgentkitError` if a top-level key of `source` is unknown or has the wrong form.

    An undeclared table is accepted, because a user's tool may read it with `get_section`.
    """
    for key, value in source.values.items():
        if key in options:
            continue
        if key in (table_names := list_tables()):
            if not isinstance(value, dict):
                raise AgentkitError(f"{source.name}: {key} must be a table. Write it as [{key}].")
        elif not isinstance(value, dict) or find_close_names(
            key, table_names, _MISSPELLING_SIMILARITY
        ):
            error = build_unknown_name_error("setting", key, [*table_names, *options])
            raise AgentkitError(f"{source.name}: {error}")


def validate_variable_names(source: SettingsSource, options: Collection[str]) -> None:
    """Raise `AgentkitError` if a variable of `source` is meant for agentkit but has no effect."""
    valid_names = [*map(get_variable_name, options), *_NON_OPTION_VARIABLES]
    for name in source.variables:
        if name in valid_names:
            continue
        if name.upper().startswith(_PREFIX):
            problem = _check_prefixed_name(name, valid_names, is_in_file=source.scope != "process")
        elif source.scope != "process":
            problem = _check_foreign_name(name, valid_names, source.variables)
        else:
            continue
        if problem:
            location = source.format_location(name)
            raise AgentkitError(f"There is no setting named {name}, set in {location}. {problem}")


def _check_prefixed_name(name: str, valid_names: list[str], *, is_in_file: bool) -> str | None:
    """Return the fix for the unknown variable `name`, or None if it may belong to other code."""
    if name in _MISTAKEN_NAMES:
        return f"Did you mean {_MISTAKEN_NAMES[name]}?"
    is_credential = name.endswith(_CREDENTIAL_SUFFIXES)
    # Other programs use the prefix in the environment: Kubernetes sets AGENTKIT_PORT.
    is_always_error = is_in_file and not is_credential
    min_similarity = 0.5 if is_always_error else _MISSPELLING_SIMILARITY
    suffixes = [valid.removeprefix(_PREFIX) for valid in valid_names if valid.startswith(_PREFIX)]
    if close_suffixes := find_close_names(name[len(_PREFIX) :], suffixes, min_similarity):
        return f"Did you mean {' or '.join(_PREFIX + suffix for suffix in close_suffixes[:2])}?"
    return "Remove or rename it." if is_always_error else None


def _check_foreign_name(
    name: str, valid_names: list[str], defined_names: Collection[str]
) -> str | None:
    """Return the fix if `name` misspells a variable that its file does not set, else None."""
    # An extension of a valid name, such as OPENAI_API_KEY_2, is deliberate.
    if any(valid_name in name for valid_name in valid_names):
        return None
    close_names = find_close_names(name, valid_names, _FOREIGN_NAME_SIMILARITY)
    if name == "OPENAI_API_BASE":
        close_names = ["OPENAI_BASE_URL"]
    if close_names and close_names[0] not in defined_names:
        return f"Did you mean {close_names[0]}?"
    return None
