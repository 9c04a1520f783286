"""PostgreSQL server on loopback."""

import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

from support import find_free_port, skip_missing_dependency


class PostgresServer:
    def __init__(self):
        candidate_paths = [
            shutil.which("pg_ctl"),
            *sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl")),
        ]
        self.pg_ctl = next(filter(None, candidate_paths), None) or skip_missing_dependency(
            "PostgreSQL"
        )
        # PostgreSQL refuses to run as root.
        self.os_user = "postgres" if os.geteuid() == 0 else None
        self.data_directory = tempfile.mkdtemp(prefix="agentkit-postgres-")
        if self.os_user:
            shutil.chown(self.data_directory, self.os_user)
        self.port = find_free_port()
        self.run_pg_ctl(
            "initdb", "-o", "--auth=trust --username=postgres --encoding=UTF8 --no-sync"
        )
        options = (
            f"-p {self.port} -h 127.0.0.1 -k {self.data_directory} -c fsync=off -c"
            " max_connections=300"
        )
        self.run_pg_ctl("start", "-o", options)

    def run_pg_ctl(self, *arguments):
        log_arguments = [] if arguments[0] == "initdb" else ["-l", f"{self.data_directory}/log"]
        subprocess.run(
            [self.pg_ctl, *arguments, "-D", self.data_directory, *log_arguments],
            user=self.os_user,
            cwd=self.data_directory,
            check=True,
            stdout=subprocess.DEVNULL,
        )

    def create_database(self):
        import psycopg

        name = f"test_{secrets.token_hex(6)}"
        server_url = f"postgresql://postgres@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server_url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server_url}/{name}"

    def stop(self):
        self.run_pg_ctl("stop", "-m", "immediate")
        shutil.rmtree(self.data_directory)
