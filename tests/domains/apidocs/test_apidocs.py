"""Tests of Postman conversion across Markdown API documentation styles."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentkit.domains.apidocs.postman import convert_to_postman

from support import get_corpus_directory

SHOP_API_MARKDOWN = """# Shop API

Base URL: `https://shop.example/v1`

Send this with every request:

    Authorization: Bearer abc123

## Endpoints

| Method | Path | Purpose |
|---|---|---|
| GET | /orders/{id} | Fetch |
| POST | /orders | Make |
| POST | /login | Enter |

## Orders

### Get an order

```shell
curl "https://shop.example/v1/orders/42?expand=lines" -H "Accept: application/json"
```

Gives one order.

#### HTTP Request

`GET /orders/{id}`

#### Query parameters

| Name | Type | Required | Description |
|---|---|---|---|
| `expand` | string | no | What to include |
| `lang` | string | yes | The language |

#### Response

```json
{"id": 42}
```

### Create an order

```http
POST /v1/orders HTTP/1.1
X-Request-Id: 7

{"item": "mug"}

HTTP/1.1 201 Created

{"id": 43}
```

## Session

### Log in

**POST** `/login`

No authentication required. `GET /legacy` is another matter.

**Body:**

- `name` (string, required): who
- `days` (integer, required): how long. Default: 30
  - `nested`: not a field
- `note`: anything
"""


def iter_requests(items, prefix=""):
    for item in items:
        if "item" in item:
            yield from iter_requests(item["item"], f"{prefix}{item['name']}/")
        else:
            yield prefix + item["name"], item["request"]


def convert_single_request(markdown):
    ((_, request),) = iter_requests(json.loads(convert_to_postman(markdown, "a.md").text)["item"])
    return request


def get_enabled_values(entries):
    return {entry["key"]: None if entry.get("disabled") else entry["value"] for entry in entries}


def test_conversion_writes_collection_and_undo_removes_it(harness, workspace):
    (workspace / "api.md").write_text(SHOP_API_MARKDOWN, encoding="utf-8-sig", newline="\r\n")
    outcome = harness.call_tool("convert_api_docs", path="api.md", output="out/shop.json")
    assert "GET /legacy is only mentioned" in outcome.view.body
    collection = json.loads((workspace / "out/shop.json").read_text())
    assert collection["info"]["name"] == "Shop API"
    assert get_enabled_values(collection["variable"]) == {
        "baseUrl": "https://shop.example/v1",
        "token": "",
    }
    requests_by_name = dict(iter_requests(collection["item"]))
    assert list(requests_by_name) == [
        "Orders/Get an order",
        "Orders/Create an order",
        "Session/Log in",
    ]
    get_request, create_request, login_request = requests_by_name.values()
    assert (get_request["url"]["host"], get_request["url"]["path"]) == (
        ["{{baseUrl}}"],
        ["orders", ":id"],
    )
    assert get_enabled_values(get_request["url"]["variable"]) == {"id": "42"}
    assert get_enabled_values(get_request["url"]["query"]) == {"expand": None, "lang": ""}
    assert get_enabled_values(get_request["header"]) == {
        "Accept": "application/json",
        "Authorization": "Bearer {{token}}",
    }
    assert (
        create_request["body"]["raw"],
        get_enabled_values(create_request["header"])["X-Request-Id"],
    ) == (
        '{"item": "mug"}',
        "7",
    )
    assert json.loads(login_request["body"]["raw"]) == {"name": "", "days": 30}
    assert get_enabled_values(login_request["header"]) == {"Content-Type": "application/json"}
    harness.undo_changes()
    assert not (workspace / "out").exists()


@pytest.mark.parametrize(
    "markdown",
    [
        "### GET /users/{id}",
        "请求地址：`/users/{id}` 请求方式：`GET`",
        "Method: GET, URL: /users/:id",
        "Verb|Path|Use\n-|-|-\n🟢 GET|users/:id|Says if a user is marked as removed",
        "## Get\n`GET /users/:id`\n## Changes\n- `GET /v0/a` was dropped\n- Added `PUT /z`",
        "### 2.1 Fetch a user (`GET /users/<int:id>`)",
        "### Fetch\n`GET https://api.example/users/<id>`",
        "## Fetch\n\n    GET /users/:id\n\nFor example:\n\n    GET /users/ann",
        "```\nGET {{host}}/users/{{id}}\n```",
        "```\nGET /users/42 HTTP/1.1\n```\n\n# Users\n\n- GET /users/[id] - one user",
        "- Fetch a user: `GET /users/:id`",
        "**[GET]** `/users/:id`",
        "`get /users/:id`",
        "### `/users/:id` [GET]",
        "> **Endpoint:** `GET /users/:id`",
        "**URL** : `/users/:id`\n\n**Method** : `GET`",
        "- Method: get\n- Path: users/:id",
        "* **URL**\n\n  /users/:id\n\n* **Method:**\n\n  `GET`",
        "## 查询\n\n### 请求方式\n\n- GET\n\n### 请求URL\n\n- `http://x.example/users/{id}`",
        "**接口地址**：/users/{id}\n\n**请求方式**：GET",
        "| | |\n|-|-|\n| URL | `/users/:id` |\n| Method | GET |",
        "| Call | What |\n|-|-|\n| [`GET /users/:id`](#x) | One user |",
        "<table><tr><td>GET</td><td>/users/{id}</td></tr></table>",
        "<details>\n<summary><code>GET</code> <code><b>/users/{id}</b></code></summary>",
        "## User [/users/{id}]\n\n### Fetch [GET]",
        "## /users/{id}\n\n#### GET",
        "## `/users/{id}`\n\nMethod: GET",
        "Send a `GET` request to `/users/{id}` to fetch one.",
        "## Fetch\n```\n$ curl -s \\\n  localhost:80/users/{id} | jq\n```",
        "---\ntitle: X\n---\n`GET /users/:id`\n\n<!-- GET /hidden -->\n\n- `GET /old` (removed)",
        "`GET /users/:id`\n\nGET /users is not what you want.\n\nUse GET/POST as you like.",
    ],
)
def test_declaration_style_yields_exactly_one_endpoint(markdown):
    assert convert_to_postman(markdown, "a.md").requests == ["GET /users/:id"]


def test_prose_mention_in_sibling_section_declares_endpoint():
    markdown = "## A\n`GET /a`\n## B\nUse `PUT /b` for this.\n## Notes\nOne day, `PUT /c` too."
    assert convert_to_postman(markdown, "a.md").requests == ["GET /a", "PUT /b"]


def test_similar_paths_are_not_merged():
    lines = ["GET /a/:id", "GET /a/feed", "GET /a/top10", "GET /v2/a/:id", "PUT|PATCH /a/:id"]
    expected_requests = [*lines[:4], "PUT /a/:id", "PATCH /a/:id"]
    for template in ("## T{0}\n`{1}`\n", "## T{0}\n```\n{1}\n```\n", "- `{1}`\n", "    {1}\n"):
        markdown = "".join(template.format(*numbered_line) for numbered_line in enumerate(lines))
        assert convert_to_postman(markdown, "a.md").requests == expected_requests


@pytest.mark.parametrize(
    ("details", "mode", "expected_content"),
    [
        ("```\ncurl x.example/a -d n=1 -d m=2\n```", "urlencoded", {"n": "1", "m": "2"}),
        ("```\ncurl x.example/a -F n=1\n```", "formdata", {"n": "1"}),
        ("Response:\n```\n{}\n```\nRequest:\n```\n[1]\n```", "raw", "[1]"),
        ('Request body: `{"n": 1}`', "raw", '{"n": 1}'),
        (
            "Name|In|Type\n-|-|-\nn|body|int\nq|query|",
            "raw",
            '{\n  "n": 0\n}',
        ),
    ],
)
def test_request_body_mode_and_content_are_parsed(details, mode, expected_content):
    body = convert_single_request(f"## Add\n`POST /a`\n\n{details}")["body"]
    assert (body[mode] if mode == "raw" else get_enabled_values(body[mode])) == expected_content


def test_response_fields_are_not_parsed_as_parameters():
    request = convert_single_request(
        "## A\n`GET /a{?page}`\n\nReturns:\n\n| Field | Type |\n|-|-|\n| id | int |"
    )
    assert get_enabled_values(request["url"]["query"]) == {"page": ""}


def test_unparsed_content_is_reported_with_line_numbers():
    markdown = "## A\n`POST /a`\n```\n{n: ...}\n```\n## B\nURL: /b\n## C\n```\ncurl -d 'open\n```"
    assert [
        warning.partition(": ")[0] for warning in convert_to_postman(markdown, "a.md").warnings
    ] == [
        "line 2",
        "line 7",
        "line 10",
    ]


def test_document_without_endpoints_writes_no_file(harness, workspace):
    (workspace / "a.md").write_text("# Notes")
    assert "no endpoint" in harness.expect_error("convert_api_docs", path="a.md")
    assert "must be a .json file" in harness.expect_error(
        "convert_api_docs", path="a.md", output="a.md"
    )
    assert [path.name for path in workspace.iterdir()] == ["a.md"]


MARKDOWN_FRAGMENTS = [
    "GET ",
    "/a",
    "/:b",
    "{c}",
    "`",
    "\n",
    "\n\n",
    "## ",
    "```\n",
    "|",
    "URL: ",
    "curl ",
    "'",
]
MARKDOWN_FRAGMENTS += ["\\", "<tr>", "Body:", "- ", "?d=e", "[", "{"]


@given(st.lists(st.sampled_from(MARKDOWN_FRAGMENTS)).map("".join))
def test_endpoint_is_parsed_regardless_of_trailing_text(markdown):
    assert "GET /z" in convert_to_postman(f"`GET /z`\n\n{markdown}", "a.md").requests


@pytest.mark.parametrize(
    "file_name", ["ollama-api.md", "realworld-endpoints.md", "apollo-open-api.zh.md"]
)
def test_published_docs_yield_labelled_endpoints(file_name):
    text = (get_corpus_directory("apidocs") / file_name).read_text()
    labels = json.loads((get_corpus_directory("apidocs") / "expected.json").read_text())[file_name]
    expected_requests = {re.sub(r"\{(\w+)\}", r":\1", request) for request in labels}
    actual_requests = set(convert_to_postman(text, file_name).requests)
    assert actual_requests >= expected_requests
    # The labels omit endpoints that are mentioned only in prose.
    assert all(
        f"`{request}`" in re.sub(r"\{(\w+)\}", r":\1", text)
        for request in actual_requests - expected_requests
    )
