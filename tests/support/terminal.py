"""Pseudo-terminal driver for the agentkit CLI, with an emulated screen."""

import os
import time

import pexpect
import pyte

from support.cli import CLI_EXECUTABLE


class PseudoTerminal:
    def __init__(self, *arguments, columns=100, **variables):
        self.screen = pyte.Screen(columns, 200)
        self.screen.write_process_input = lambda response: self.child.send(response)
        self.raw_output = ""
        self._stream = pyte.Stream(self.screen)
        environment = os.environ | {"TERM": "xterm-256color"} | variables
        self.child = pexpect.spawn(
            CLI_EXECUTABLE,
            list(arguments),
            env=environment,
            dimensions=(200, columns),
            encoding="utf-8",
        )
        self.child.delaybeforesend = None

    @property
    def text(self):
        rows = (self.screen.buffer[row] for row in range(self.screen.lines))
        lines = (
            "".join(row[column].data for column in range(max(row, default=-1) + 1)) for row in rows
        )
        return "\n".join(line.rstrip() for line in lines)

    def wait_until(self, predicate, timeout_seconds=30):
        deadline = time.monotonic() + timeout_seconds
        while not predicate():
            assert time.monotonic() < deadline, self.text.strip()
            try:
                data = self.child.read_nonblocking(65536, 0.05)
            except pexpect.TIMEOUT:
                continue
            except pexpect.EOF:
                self.child.wait()
                assert predicate(), self.text.strip()
                return
            self.raw_output += data
            self._stream.feed(data)

    def wait_for_text(self, text, timeout_seconds=30):
        self.wait_until(lambda: text in self.text, timeout_seconds)

    def wait_for_prompt(self):
        """Wait until the cursor line is an empty prompt."""
        self.wait_until(lambda: self.text.split("\n")[self.screen.cursor.y] == ">")

    def send_line(self, line, expected_text=None):
        self.child.send(line + "\r")
        if expected_text:
            self.wait_for_text(expected_text)

    def submit_prompt(self, line, expected_text):
        self.wait_for_prompt()
        self.send_line(line, expected_text)

    def wait_for_exit(self):
        self.wait_until(lambda: self.child.flag_eof)
        return self.child.exitstatus
