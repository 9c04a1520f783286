"""Tests that credentials in API documentation become empty collection variables."""

import json

import pytest

from support.fake_secrets import generate_text

SECRET = generate_text(10)


def convert_markdown(harness, create_file, markdown):
    path = create_file("api.md", f"# API\n\n## Log in\n\n{markdown}\n")
    harness.expect_result("convert_api_docs", path="api.md", output="api.json")
    return json.loads(path.with_suffix(".json").read_text())


def test_query_cookie_and_body_credentials_become_empty_variables(harness, create_file):
    command = (
        f"curl 'https://shop.example/login?api_key={SECRET}&lang=en' -H 'Cookie: sid={SECRET}'"
        f""" -d '{{"user": "sam", "password": "{SECRET}"}}'"""
    )
    collection = convert_markdown(harness, create_file, f"```\n{command}\n```")
    request = collection["item"][0]["request"]
    assert request["url"]["raw"] == "{{baseUrl}}/login?api_key={{apiKey}}&lang=en"
    assert request["header"][0] == {"key": "Cookie", "value": "{{cookie}}"}
    assert json.loads(request["body"]["raw"]) == {"user": "sam", "password": "{{password}}"}
    assert {variable["key"]: variable["value"] for variable in collection["variable"]} == {
        "baseUrl": "https://shop.example",
        "apiKey": "",
        "cookie": "",
        "password": "",
    }


@pytest.mark.parametrize(
    "arguments",
    [
        f"https://sam:{SECRET}@shop.example/login",
        f"'https://shop.example/login?key={SECRET}'",
        f"https://shop.example/login -d 'user[password]={SECRET}&client_secret={SECRET}'",
        f"https://shop.example/login -F passwd={SECRET}",
        f"https://shop.example/login -H 'X-Client-Secret: {SECRET}'",
        f"""https://shop.example/login -d '{{"auth": {{"refreshToken": "{SECRET}"}},}}'""",
        f"https://shop.example/login -d '<login><password>{SECRET}</password></login>'",
        f"""https://shop.example/login -d '{{"dsn": "mysql://app:{SECRET}@db/shop"}}'""",
        f'https://shop.example/login\n```\n\nResponse:\n\n```\n{{"access_token": "{SECRET}"}}',
    ],
    ids=range(9),
)
def test_credential_is_not_copied(harness, create_file, arguments):
    collection = convert_markdown(harness, create_file, f"```\ncurl {arguments}\n```")
    assert len(collection["item"]) == 1
    assert SECRET not in json.dumps(collection)
