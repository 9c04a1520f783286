"""The `llm` policy, which queries a model whenever the threshold rules recommend an action."""

import asyncio
import json
import math
from dataclasses import replace
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints, ValidationError

from agentkit.domains.scaling.autopilot.guards import Guards
from agentkit.domains.scaling.health import format_metric
from agentkit.domains.scaling.policies.interface import Action, Recommendation
from agentkit.errors import AgentkitError
from agentkit.store.events import ModelReplyEvent, TurnEndedEvent, UserMessageEvent
from agentkit.text.sanitize import format_single_line
from agentkit.toolkit.contexts import Context
from agentkit.toolkit.direct_call import open_new_turn

MIN_REQUEST_INTERVAL_SECONDS = 60


class ModelAnswer(BaseModel):
    action: Action
    replicas: Annotated[int, Field(strict=True, ge=0)] | None = None
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class LlmAdvisor:
    """Rate-limited model client for one service, with the threshold rules as fallback."""

    def __init__(self, service: str) -> None:
        self.service = service
        self.last_recommendation: Recommendation | None = None
        """Most recent valid recommendation from the model, or None."""
        self._last_request_at = -math.inf
        self._last_error = ""

    async def review_recommendations(
        self, ctx: Context, goal: str, guards: Guards, rule_recommendations: list[Recommendation]
    ) -> list[Recommendation]:
        """Return candidate actions in priority order: the model's, then `rule_recommendations`.

        At most one request is sent per `MIN_REQUEST_INTERVAL_SECONDS`. Between requests the result
        is a hold, or `rule_recommendations` if the last request failed.
        """
        observation = guards.observation
        if observation.at - self._last_request_at >= MIN_REQUEST_INTERVAL_SECONDS:
            self._last_request_at, self._last_error = observation.at, ""
            try:
                reply = await self._request_model_reply(
                    ctx, self._render_prompt(ctx, goal, guards, rule_recommendations[0])
                )
                self.last_recommendation = _parse_model_answer(reply, observation.replicas)
                return [self.last_recommendation, *rule_recommendations]
            except AgentkitError as error:
                self._last_error = str(error).rstrip(".")
        if not self._last_error:
            return [
                Recommendation(
                    "hold", observation.replicas, "the model was asked under a minute ago"
                )
            ]
        reason_suffix = f" (by the rules, as the model failed: {self._last_error})"
        return [
            recommendation._replace(reason=recommendation.reason + reason_suffix)
            for recommendation in rule_recommendations
        ]

    def _render_prompt(
        self, ctx: Context, goal: str, guards: Guards, fallback: Recommendation
    ) -> str:
        observation = guards.observation
        suggestion = {
            "action": fallback.action,
            "replicas": fallback.replicas,
            "reason": fallback.reason,
        }
        return ctx.prompts.render_template(
            "autopilot",
            service=self.service,
            goal=goal,
            replicas=observation.replicas,
            ready=observation.ready,
            least=guards.params.min_replicas,
            most=guards.params.max_replicas,
            cpu=format_metric(observation.cpu),
            memory=format_metric(observation.memory),
            request_rate=format_metric(observation.request_rate, " requests/s"),
            error_rate=format_metric(observation.error_rate),
            suggestion=json.dumps(suggestion),
        )

    async def _request_model_reply(self, ctx: Context, prompt: str) -> str:
        # The request runs in a turn so that token usage is recorded and spending limits apply.
        conversation = ctx.journal.open_conversation(
            f"autopilot-asks-{self.service}", ctx.workspace
        )
        with open_new_turn(ctx, conversation, lambda _: None) as turn:
            turn.record_event(UserMessageEvent(prompt, str(ctx.workspace), direct=True))
            end_event = TurnEndedEvent("error")
            try:
                with replace(ctx, turn=turn, tool_name="autopilot").activate():
                    async with asyncio.timeout(ctx.settings.request_timeout):
                        reply = await ctx.ask(prompt)
                turn.record_event(ModelReplyEvent(reply))
                end_event = TurnEndedEvent("done")
            except TimeoutError as error:
                raise AgentkitError(
                    f"the request exceeded request_timeout={ctx.settings.request_timeout:g} s"
                ) from error
            finally:
                turn.record_event(end_event)
        return reply


def _parse_model_answer(reply: str, replicas: int) -> Recommendation:
    try:
        answer = ModelAnswer.model_validate_json(reply[reply.find("{") : reply.rfind("}") + 1])
    except ValidationError as error:
        raise AgentkitError("the reply is not a valid JSON action") from error
    if answer.action == "scale_service":
        if answer.replicas is None or answer.replicas == replicas:
            raise AgentkitError(f"scale_service requires a replica count other than {replicas}")
        replicas = answer.replicas
    return Recommendation(
        answer.action, replicas, f"the model says “{format_single_line(answer.reason)}”"
    )
