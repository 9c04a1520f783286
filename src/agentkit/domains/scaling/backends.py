"""Backend selection and service name resolution."""

import re

from agentkit.domains.scaling.config import ScalingConfig
from agentkit.domains.scaling.services import Backend
from agentkit.domains.scaling.simulator import SimulatorBackend
from agentkit.errors import build_unknown_name_error
from agentkit.settings import Settings
from agentkit.store.database import Database

_NAME_AFFIX_PATTERN = re.compile(
    r"^(the|our|my) |^(service|deploy|deployment)[ /]|'s$| ?(服务|服務)$|^服务 ?"
)
_RESOURCE_SUFFIX_PATTERN = re.compile(
    r" (service|deployment|server|app|tier|pod|replica|instance)s?$"
)
_ALL_SERVICES_PATTERN = re.compile(
    r"(all( the| of the| our| my)? ?|every ?)?(services?|thing)?|\*|全部|所有"
)


def open_backend(settings: Settings, db: Database, user: str) -> Backend:
    """Return the Kubernetes backend if any service is configured, otherwise the simulator."""
    config = settings.get_section("scaling", ScalingConfig)
    if config.services:
        from agentkit.domains.scaling.kubernetes import KubernetesBackend

        return KubernetesBackend(config, settings)
    return SimulatorBackend(
        config.simulator, db, user, settings.get_current_time(), settings.workspace
    )


def resolve_service_name(backend: Backend, service_name: str) -> str:
    """Return the configured name for a variant such as "Web", "the web service" or "workers".

    Raises:
        AgentkitError: If no service matches. Misspellings get a hint and are never auto-corrected.
    """
    names_by_key = {name.casefold(): name for name in backend.services}
    normalized_name = " ".join(service_name.casefold().split()).strip("\"'`.,?!")
    stripped_name = _NAME_AFFIX_PATTERN.sub("", normalized_name)
    base_name = _RESOURCE_SUFFIX_PATTERN.sub("", stripped_name)
    for candidate in (
        normalized_name,
        stripped_name,
        base_name,
        base_name.replace(" ", "-"),
        base_name.removesuffix("s"),
    ):
        if candidate in names_by_key:
            return names_by_key[candidate]
    raise build_unknown_name_error("service", service_name, backend.services)


def select_services(backend: Backend, service_name: str | None) -> list[str]:
    """Return the service that `service_name` resolves to, or all if it is empty or a wildcard."""
    normalized_name = (service_name or "").strip().casefold()
    if service_name not in backend.services and _ALL_SERVICES_PATTERN.fullmatch(
        _NAME_AFFIX_PATTERN.sub("", normalized_name)
    ):
        return list(backend.services)
    return [resolve_service_name(backend, service_name or "")]
