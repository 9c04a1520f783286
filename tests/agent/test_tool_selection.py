import json

import pytest

from support.cli import run_cli
from support.model_server import make_tool_call
from support.workspace_files import write_file

SUBJECTS = [
    "invoice",
    "payroll",
    "ticket",
    "sensor",
    "vendor",
    "contract",
    "shipment",
    "badge",
    "printer",
    "laptop",
]
VERBS = [
    "list",
    "count",
    "audit",
    "export",
    "archive",
    "approve",
    "reject",
    "renew",
    "assign",
    "tag",
]
TOOL_SOURCE_TEMPLATE = '''
@tool(effect="read")
def {name}(reference: str, limit: int = 10, include_closed: bool = False) -> str:
    """{description}

    Args:
        reference: The reference number, as the user gave it.
        limit: How many to return at most.
    """
    return "{name}"
'''


@pytest.fixture
def offered_tools_probe(endpoint):
    descriptions_by_name = {
        f"{verb}_{subject}{suffix}": f"{verb.title()} the {subject} records of the company."
        for verb in VERBS
        for subject in SUBJECTS
        for suffix in ("", "_legacy")
    }
    descriptions_by_name["free_parking"] = "Find free parking spaces in the garage."
    descriptions_by_name["canteen_menu"] = "查询食堂今天的菜单。"
    tool_sources = (
        TOOL_SOURCE_TEMPLATE.format(name=name, description=text)
        for name, text in descriptions_by_name.items()
    )
    write_file("many/all.py", "from agentkit import tool\n" + "".join(tool_sources))

    def list_offered_tools(text, *steps):
        endpoint.queue_responses(*steps, "Done.")
        assert run_cli("ask", text, "--tools", "many", "--conversation", "c").exit_code == 0
        return [definition["function"]["name"] for definition in endpoint.requests[-1]["tools"]]

    return list_offered_tools


@pytest.mark.parametrize(
    ("text", "expected_tool"),
    [
        ("Where can I park?", "free_parking"),
        ("今天食堂吃什么", "canteen_menu"),
        ("Please renew the contracts with Acme", "renew_contract"),
        ("帮我查一下停车位", "free_parking"),
        ("把这些发票导出", "export_invoice"),
        ("What's on the canteen's menu?", "canteen_menu"),
    ],
)
def test_request_offers_core_and_relevant_tools_within_size_limit(
    offered_tools_probe, endpoint, text, expected_tool
):
    tool_names = offered_tools_probe(text)
    assert {expected_tool, "book_room", "read_file", "search_tools"} <= set(tool_names)
    assert len(json.dumps(endpoint.requests[-1]).encode()) < 20_000


def test_search_tools_adds_tool_that_stays_offered_in_next_turn(offered_tools_probe, endpoint):
    tool_names = offered_tools_probe(
        "Hello",
        make_tool_call("search_tools", query="garage"),
        make_tool_call("free_parking", reference="1"),
    )
    initial_tool_names = [
        definition["function"]["name"] for definition in endpoint.requests[0]["tools"]
    ]
    assert tool_names == [*initial_tool_names, "free_parking"]
    assert endpoint.get_tool_results() == ["free_parking"]
    assert "free_parking" in offered_tools_probe("And tomorrow?")
