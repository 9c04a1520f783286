"""Webhook notification for finished tasks."""

import base64
import hmac
import json
import time

import httpx2

from agentkit.errors import AgentkitError, TransientError
from agentkit.service.tasks import Task
from agentkit.service.tokens import TEAM_PREFIX
from agentkit.settings import Settings
from agentkit.urls import can_use_proxy

TIMEOUT_SECONDS = 10


def deliver_webhook(settings: Settings, url: str, task: Task) -> None:
    """POST the summary of `task` to `url`, signed if `AGENTKIT_WEBHOOK_SECRET` is set.

    Raises:
        TransientError: On a network error, or HTTP status 408, 429 or 5xx.
        AgentkitError: On any other HTTP status of 300 or above.
    """
    body = json.dumps(task.to_summary() | {"user": task.owner.removeprefix(TEAM_PREFIX)})
    timestamp = str(int(time.time()))
    headers = {
        "content-type": "application/json",
        "webhook-id": task.id,
        "webhook-timestamp": timestamp,
    }
    if secret := settings.get_credential("AGENTKIT_WEBHOOK_SECRET", url_setting="tasks.webhook"):
        signature = hmac.digest(secret.encode(), f"{task.id}.{timestamp}.{body}".encode(), "sha256")
        headers["webhook-signature"] = f"v1,{base64.b64encode(signature).decode()}"
    try:
        with httpx2.stream(
            "POST",
            url,
            content=body,
            headers=headers,
            timeout=TIMEOUT_SECONDS,
            trust_env=can_use_proxy(url),
        ) as response:
            status_code = response.status_code
    except httpx2.HTTPError as error:
        # Omit the exception text, which may contain a secret URL.
        raise TransientError(
            f"The webhook could not be reached ({type(error).__name__})."
        ) from error
    if status_code >= 300:
        error_type = (
            TransientError if status_code in (408, 429) or status_code >= 500 else AgentkitError
        )
        raise error_type(f"The webhook returned HTTP {status_code}.")
