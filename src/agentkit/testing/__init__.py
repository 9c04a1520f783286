"""Test support: a scripted model and conversation scripts.

- Parsing: `yaml_documents` (YAML with line numbers), then `script`.
- Running: `runner` creates an `environment` (temporary home and workspace), loads its `fixtures`
  (files and database state), and installs `fakes` for the model, the approver and external tools.
- Verification: `checks`, using the rules in `matching`. `reporting` summarizes the results, and
  `update` rewrites stale expectations.
- Recording: `record` combines a `transcript` of the journal with a `snapshot` of the initial files
  and database state, and replays the result.
- pytest: `pytest_plugin`, and the `sandbox` that implements its fixture.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agentkit.models.scripted import ScriptedModel as ScriptedModel
    from agentkit.models.scripted import call as call
    from agentkit.testing.sandbox import ScriptedAgent as ScriptedAgent

# Imported on first use, because pytest imports this package in every project that has agentkit.
_MODULE_BY_EXPORT = {
    "ScriptedModel": "models.scripted",
    "call": "models.scripted",
    "ScriptedAgent": "testing.sandbox",
}
__all__ = list(_MODULE_BY_EXPORT)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_EXPORT:
        raise AttributeError(f"module 'agentkit.testing' has no attribute {name!r}")
    from agentkit.gc_tuning import import_without_gc

    return getattr(import_without_gc(f"agentkit.{_MODULE_BY_EXPORT[name]}"), name)
