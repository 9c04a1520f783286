"""Fault injection for the model, network and tools. Each test also checks the following turn."""

import json
import random
import time

import pytest

from agentkit import tool
from agentkit.store.events import EphemeralEvent

from support.model_server import (
    ErrorResponse,
    FakeModelServer,
    JsonResponse,
    NoResponse,
    StreamResponse,
    make_raw_tool_call,
    make_tool_call,
)

SCALE_ARGUMENTS = '{"service": "web", "replicas": 6}'


@pytest.fixture
def session(session):
    yield session
    session.assert_next_turn_succeeds()


def list_call_statuses(result):
    return [call_result.status for call_result in result.calls]


def test_tool_exception_exit_and_timeout_are_reported_to_the_model(session, endpoint):
    @tool(effect="read", timeout=0.1)
    def inject_fault(mode: str):
        """Raise, exit or hang, depending on mode."""
        if mode == "hang":
            time.sleep(5)
        raise SystemExit(2) if mode == "exit" else KeyError("gone")

    session.tools.append(inject_fault)
    result = session(
        [make_tool_call("inject_fault", mode=mode) for mode in ("raise", "exit", "hang")], "Sorry."
    )
    assert (result.status, list_call_statuses(result)) == ("done", ["error"] * 3)
    for tool_message, expected_text in zip(
        endpoint.get_tool_results(), ("gone", "SystemExit", "timed out"), strict=True
    ):
        assert expected_text in tool_message


def test_unknown_tool_error_suggests_similar_names(session, endpoint):
    session(make_tool_call("scale_servcie", service="web"), "Sorry.")
    assert "Did you mean scale_service" in endpoint.get_tool_results()[0]


@pytest.mark.parametrize("arguments", ['{"service": "web", "replicas": 1', "", SCALE_ARGUMENTS])
def test_call_truncated_by_the_length_limit_is_not_run(session, endpoint, arguments):
    session(
        StreamResponse(
            tool_calls=[make_raw_tool_call("scale_service", arguments)], finish_reason="length"
        ),
        "Sorry.",
    )
    assert "cut off" in endpoint.get_tool_results()[0]
    assert session.get_replica_count() == 3


@pytest.mark.parametrize("stream_options", [{"finish_reason": None}, {"drop_connection": True}])
def test_incomplete_stream_is_retried(session, stream_options):
    incomplete_stream = StreamResponse(
        "Scal",
        [make_raw_tool_call("scale_service", '{"service": "web", "replicas": 1')],
        **stream_options,
    )
    result = session(
        incomplete_stream, make_tool_call("scale_service", service="web", replicas=10), "Done."
    )
    assert [call_result.args["replicas"] for call_result in result.calls] == [10]
    assert EphemeralEvent("restart") in session.events


@pytest.mark.parametrize(
    "arguments",
    [
        '{"service": "web", "replicas": "6"}',
        '{"service": "web", "replicas": 6.0, "by": null}',
        '{"Service_Name": "web", "replicas": 6,}',
        "{'serviceId': 'web', 'replicas': 6}",
        f"```json\n{SCALE_ARGUMENTS}\n```",
        json.dumps(SCALE_ARGUMENTS),
    ],
)
def test_unambiguous_argument_errors_are_repaired(session, arguments):
    assert list_call_statuses(session(make_raw_tool_call("scale_service", arguments), "Done.")) == [
        "ok"
    ]
    assert session.get_replica_count() == 6


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ('{"service": "web", "replicas": 1', "valid JSON"),
        ('{"service": "web", "replicas": 6, "replicas": 1}', "valid JSON"),
        ("{'service': 'web', 'replicas': 6, 'replicas': 1}", "valid JSON"),
        ('{"service": "web", "replicas": NaN}', "valid JSON"),
        ('["web", 6]', "valid JSON"),
        ('{"service": "web", "replcas": 6, "by": 1}', "Did you mean replicas"),
        ('{"service": "web", "replicas": 6, "dry_run": true}', "dry_run"),
        ('{"service": "web", "service_id": "api", "replicas": 6}', "twice"),
        ('{"service": "web", "replicas": true}', "must be a number"),
        ('{"service": "web", "replicas": 6.5}', "replicas"),
        ('{"replicas": 6}', "needs service"),
    ],
)
def test_ambiguous_argument_errors_are_returned_to_the_model(
    session, endpoint, arguments, expected_message
):
    assert list_call_statuses(
        session(make_raw_tool_call("scale_service", arguments), "Sorry.")
    ) == ["error"]
    assert expected_message in endpoint.get_tool_results()[0]
    assert session.get_replica_count() == 3


@pytest.mark.parametrize("key", ["roomid", "room_id"])
def test_misspelled_optional_key_is_normalized(session, key):
    result = session(make_tool_call("book_room", when="tomorrow 2pm", **{key: "B202"}), "Booked.")
    assert result.calls[0].result["room"] == "B202"


@pytest.mark.parametrize("indexes", [True, False])
@pytest.mark.parametrize("call_id", [None, "", "same"])
def test_missing_and_duplicate_ids_are_replaced(session, call_id, indexes):
    calls = [
        make_raw_tool_call("get_metrics", f'{{"service": "{service}"}}', call_id)
        for service in ("web", "api")
    ]
    for _ in range(2):
        result = session(StreamResponse(tool_calls=calls, include_indexes=indexes), "Fine.")
        assert [call_result.result["services"][0]["service"] for call_result in result.calls] == [
            "web",
            "api",
        ]


@pytest.mark.parametrize("arguments", ["", None, "null", " "])
def test_empty_arguments_are_accepted(session, arguments):
    assert list_call_statuses(session(make_raw_tool_call("get_metrics", arguments), "Fine.")) == [
        "ok"
    ]


@pytest.mark.parametrize(
    "text",
    [
        f'{{"name": "scale_service", "arguments": {SCALE_ARGUMENTS}}}',
        f'```json\n[{{"name": "scale_service", "parameters": {SCALE_ARGUMENTS}}}]\n```',
        (
            '<tool_call>\n{"name": "scale_service", "arguments":'
            f" {json.dumps(SCALE_ARGUMENTS)}}}\n</tool_call>"
        ),
    ],
)
def test_tool_call_in_message_text_is_run(session, text):
    assert (session(text, "Done.").output, session.get_replica_count()) == ("Done.", 6)


@pytest.mark.parametrize(
    "text",
    [
        f'You would send {{"name": "scale_service", "arguments": {SCALE_ARGUMENTS}}}',
        '{"name": "Ada"}',
        "[1]",
    ],
)
def test_non_call_json_is_returned_as_text(session, text):
    assert (session(text).output, session.get_replica_count()) == (text, 3)


def test_repeated_change_runs_once_and_third_call_stops_the_turn(session, endpoint):
    endpoint.default_response = lambda _: make_tool_call("scale_service", service="web", by=2)
    result = session()
    assert (result.status, len(endpoint.requests), session.get_replica_count()) == ("limit", 3, 5)
    assert "not repeated" in endpoint.get_tool_results()[0]
    session(make_tool_call("scale_service", service="web", by=2), "A new turn is new.")
    assert session.get_replica_count() == 7


def test_duplicate_booking_calls_are_deduplicated(session):
    result = session(
        [make_tool_call("book_room", when="tomorrow 2pm") for _ in range(2)], "Booked."
    )
    assert result.calls[0].result == result.calls[1].result


def test_loop_detection_resets_after_each_change(session):
    steps = [
        [
            make_tool_call("scale_service", service="web", replicas=replica_count),
            make_tool_call("list_files"),
        ]
        for replica_count in (4, 5, 6)
    ]
    assert session(*steps, "Done.").status == "done"


def test_iteration_limit_reports_completed_and_failed_calls(session, endpoint):
    session.options["max_iterations"] = 2
    result = session(
        make_tool_call("scale_service", service="web", replicas=6),
        make_tool_call("read_file", path="no"),
    )
    assert (result.status, len(endpoint.requests)) == ("limit", 2)
    assert "Done: scale_service" in result.output
    assert "Not done: read_file" in result.output


def test_turn_timeout_counts_model_time_but_not_approval_time(session, monkeypatch):
    monkeypatch.setenv("AGENTKIT_TURN_TIMEOUT", "1.5")
    session.options["approve"] = lambda _: time.sleep(1.6) or True
    assert (
        session(make_tool_call("scale_service", service="web", replicas=6), "Done.").status
        == "done"
    )
    assert "time limit" in session(NoResponse(10)).output


def test_token_limit_warns_then_stops_the_turn(session, endpoint, monkeypatch):
    monkeypatch.setenv("AGENTKIT_TURN_TOKEN_LIMIT", "250")
    result = session(
        *(make_tool_call("get_metrics", service=name) for name in ("web", "api", "worker"))
    )
    assert (result.status, len(endpoint.requests)) == ("limit", 3)
    assert (
        EphemeralEvent("notice", "This turn has used 220 tokens of its 250 tokens.")
        in session.events
    )


@pytest.mark.parametrize(
    "fault",
    [ErrorResponse(429), ErrorResponse(503), NoResponse(0), NoResponse(5), StreamResponse("")],
)
def test_transient_failure_is_retried(session, monkeypatch, fault):
    monkeypatch.setenv("AGENTKIT_REQUEST_TIMEOUT", "0.5")
    assert session(fault, "Hello.").output == "Hello."


def test_persistent_server_error_is_retried_exactly_three_times(session, endpoint):
    endpoint.default_response = ErrorResponse(500)
    assert (session().status, len(endpoint.requests)) == ("error", 4)


def test_retry_after_is_honoured(session):
    start_time = time.monotonic()
    assert session(ErrorResponse(429, headers={"Retry-After": "0.4"}), "Hello.").output == "Hello."
    assert time.monotonic() - start_time >= 0.4


@pytest.mark.parametrize(
    ("fault", "expected_hint"),
    [
        (ErrorResponse(400, "bad schema"), "bad schema"),
        (ErrorResponse(401, "Incorrect key sk-test-1234567890"), "OPENAI_API_KEY"),
        (ErrorResponse(404), "AGENTKIT_MODEL"),
        (ErrorResponse(429, error_code="insufficient_quota"), "no credit"),
        (ErrorResponse(429, headers={"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}), "later"),
    ],
)
def test_permanent_failure_is_not_retried(session, endpoint, fault, expected_hint):
    result = session(fault)
    assert (result.status, len(endpoint.requests)) == ("error", 1)
    assert expected_hint in result.output
    assert "\n" not in result.output
    assert "sk-test" not in result.output


def test_model_failure_reports_completed_changes(session):
    result = session(make_tool_call("scale_service", service="web", replicas=6), ErrorResponse(400))
    assert "Done: scale_service" in result.output


def test_fallback_model_is_used_while_the_circuit_is_open(session, endpoint, monkeypatch):
    fallback_endpoint = FakeModelServer()
    monkeypatch.setenv("AGENTKIT_FALLBACK_MODEL", "spare")
    monkeypatch.setenv("AGENTKIT_FALLBACK_BASE_URL", fallback_endpoint.url)
    monkeypatch.setattr("agentkit.models.gateway.CIRCUIT_OPEN_SECONDS", 1)
    endpoint.default_response, fallback_endpoint.default_response = (
        ErrorResponse(503),
        "From the spare.",
    )
    assert [session().output, session().output] == ["From the spare."] * 2
    assert len(endpoint.requests) == 4
    assert "sk-test-1234567890" not in fallback_endpoint.api_keys
    time.sleep(1)
    fallback_endpoint.close()


def test_oversized_result_is_truncated_and_paginated(session, endpoint):
    full_text = "".join(f'"{number}"\n' for number in range(600_000))
    session.tools.append(tool("dump", effect="read", description="Dump.")(lambda: full_text))
    next_page_call = make_tool_call("read_result", id="big", offset=20_000)
    session(make_raw_tool_call("dump", "{}", "big"), next_page_call, "Read.")
    assert endpoint.get_tool_results(-2)[0].startswith(full_text[:20_000] + "\n[Cut at 20,000")
    page = json.loads(endpoint.get_tool_results()[0])
    assert page["text"] == full_text[20_000 : page["next_offset"]]
    assert len(json.dumps(endpoint.requests[-1])) < 100_000


def test_context_overflow_retries_with_a_smaller_request(session, endpoint, workspace):
    (workspace / "big.txt").write_text("some words\n" * 1500)

    def enforce_request_limit(step):
        def handle_request(request):
            if len(json.dumps(request["messages"])) < 12_000:
                return step
            endpoint.responses.insert(0, handle_request)
            return ErrorResponse(400, "Too long.", "context_length_exceeded")

        return handle_request

    for _ in range(3):
        steps = map(
            enforce_request_limit,
            (make_tool_call("read_file", path="big.txt", lines=1500), "Read."),
        )
        assert session(*steps).output == "Read."
    assert "some words" in endpoint.get_tool_results()[0]


def test_reasoning_and_thought_signatures_round_trip(session, endpoint):
    signature = {"google": {"thought_signature": "c2ln"}}
    calls = [
        make_tool_call("list_files"),
        make_raw_tool_call("get_metrics", "{}", extra_content=signature),
    ]
    session(StreamResponse(tool_calls=calls, extra={"reasoning_content": "Let me look."}), "Fine.")
    assistant_message = endpoint.requests[-1]["messages"][2]
    assert assistant_message["reasoning_content"] == "Let me look."
    assert [tool_call.get("extra_content") for tool_call in assistant_message["tool_calls"]] == [
        None,
        signature,
    ]


def test_non_streaming_response_is_parsed(session):
    tool_call = make_tool_call("get_metrics") | {
        "function": {"name": "get_metrics", "arguments": {}}
    }
    replies = ({"content": None, "tool_calls": [tool_call]}, {"content": "Fine."})
    result = session(*(JsonResponse({"choices": [{"message": message}]}) for message in replies))
    assert (result.output, list_call_statuses(result)) == ("Fine.", ["ok"])
    assert all(usage.estimated and usage.input_tokens for usage in result.usage)


def test_reasoning_is_disabled_when_the_api_requires_it(session, endpoint):
    session(ErrorResponse(400, "use /v1/responses or set reasoning_effort to 'none'."), "Hello.")
    assert endpoint.requests[-1]["reasoning_effort"] == "none"


@pytest.mark.parametrize("seed", range(8))
def test_random_fault_sequences_keep_the_history_valid(session, endpoint, seed):
    rng = random.Random(seed)
    session.options |= {"approve": lambda _: rng.random() < 0.7, "max_iterations": 4}

    def build_random_call():
        tool_name = rng.choice(["scale_service", "get_metrics", "book_room", "nothing", ""])
        valid_arguments = {
            "scale_service": '{"service": "web", "by": 1}',
            "book_room": '{"when": "friday 2pm"}',
        }
        arguments = rng.choice(
            [valid_arguments.get(tool_name, "{}")] * 4 + ["", "{", "[]", '{"x": 1}']
        )
        return make_raw_tool_call(tool_name, arguments, rng.choice(["fresh", "same", None]))

    def build_random_reply(_):
        calls = [build_random_call() for _ in range(rng.randint(1, 3))]
        return rng.choice(
            [
                *[calls] * 5,
                "An answer.",
                StreamResponse(""),
                StreamResponse(tool_calls=calls, finish_reason=rng.choice(["length", None])),
                StreamResponse("Half", calls, drop_connection=True),
                ErrorResponse(rng.choice([400, 401, 429, 500])),
                ErrorResponse(400, "", "context_length_exceeded"),
            ]
        )

    endpoint.default_response = build_random_reply
    scale_count = 0
    for _ in range(12):
        scale_calls = [
            call_result
            for call_result in session().calls
            if (call_result.tool, call_result.status, call_result.repeat)
            == ("scale_service", "ok", False)
        ]
        assert len(scale_calls) <= 1
        scale_count += len(scale_calls)
    assert session.get_replica_count() == 3 + scale_count
