import shutil
import subprocess

from service.harness import build_booking_prompt

from support import skip_missing_dependency

# Run in an isolated environment: caldav's urllib3-future replaces the urllib3 that it requires.
SCHEMATHESIS_ARGS = ["--from", "schemathesis>=4.32,<5", "schemathesis"]
CHECKS = "not_a_server_error,status_code_conformance,response_schema_conformance,ignored_auth"


def test_api_passes_schemathesis_checks(service_harness, harness, tmp_path):
    harness.write_config("[server]\nrequests_per_minute = 1000000")
    alice = service_harness.create_user("alice")
    alice.request_json("/turns", text=build_booking_prompt(), conversation="0")
    command = [
        *(shutil.which("uvx") or skip_missing_dependency("uv"), *SCHEMATHESIS_ARGS),
        *(
            "run",
            f"{service_harness.url}/openapi.json",
            "--header",
            f"Authorization: Bearer {alice.token}",
        ),
        *("--checks", CHECKS, "--phases", "fuzzing", "--max-examples", "10", "--seed", "1"),
    ]
    process_result = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, timeout=300
    )
    assert process_result.returncode == 0 and " passed" in process_result.stdout, (
        process_result.stdout + process_result.stderr
    )
