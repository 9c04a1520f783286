"""pytest plugin that collects `*.chat.yaml` files and provides the `scripted_agent` fixture.

pytest imports this module in every project that has agentkit installed, so imports are deferred.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from agentkit.testing.sandbox import ScriptedAgent
    from agentkit.testing.script import Script


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.name.endswith(".chat.yaml"):
        return ScriptFile.from_parent(parent, path=file_path)
    return None


class ScriptFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        from agentkit.errors import AgentkitError
        from agentkit.testing.script import load_scripts

        try:
            scripts = load_scripts(self.path)
        except AgentkitError as error:
            raise self.CollectError(str(error)) from None
        names = [script.name for script in scripts]
        for script in scripts:
            line_suffix = f" (line {script.source.line})" if names.count(script.name) > 1 else ""
            yield ScriptItem.from_parent(self, name=script.name + line_suffix, script=script)


class ScriptItem(pytest.Item):
    def __init__(self, *, script: Script, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.script = script
        self.extra_keyword_matches.update(script.tags)
        if not script.is_replayable:
            self.add_marker(pytest.mark.skip(reason="eval-only script: a turn has no `model:`"))

    def runtest(self) -> None:
        from agentkit.gc_tuning import import_without_gc

        import_without_gc("agentkit.testing.runner")
        from agentkit.errors import AgentkitError
        from agentkit.testing.runner import ScriptRunner
        from agentkit.text.sanitize import escape_control_characters

        try:
            failure_text = (
                ScriptRunner(self.config.rootpath).run_script(self.script).format_failures()
            )
        except AgentkitError as error:
            failure_text = str(error)
        if failure_text:
            pytest.fail(escape_control_characters(failure_text), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.script.source.line - 1, self.name


@pytest.fixture
def scripted_agent(request: pytest.FixtureRequest) -> Iterator[ScriptedAgent]:
    """Yield an agent with a scripted model and the project's tools, in a temporary workspace."""
    from agentkit.gc_tuning import import_without_gc

    import_without_gc("agentkit.testing.sandbox")
    from agentkit.testing.environment import find_project_directory
    from agentkit.testing.sandbox import open_sandbox

    with open_sandbox(find_project_directory(request.path, request.config.rootpath)) as agent:
        yield agent
