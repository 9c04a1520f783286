version: 1
tags: [files]
files:
  logs/monday.log: |
    09:00 INFO started
  logs/tuesday.log: |
    09:00 INFO started
    09:14 ERROR disk full
    09:15 INFO stopped
turns:
  - user: Show the last 2 lines of the latest log
    model:
      - read_file: {path: "*.log", tail: 2}
    expect:
      read_file: {path: logs/tuesday.log}
      answer: disk full
  - user: Summarise logs/tuesday.log
    model:
      - summarize_text: {path: logs/tuesday.log}
        model:
          - say: The service stopped a minute after its disk filled up.
    expect:
      summarize_text: {summary: <any>disk<any>}
