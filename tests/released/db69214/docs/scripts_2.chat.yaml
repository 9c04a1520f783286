files:
  app.log: |
    09:01 ERROR disk full
turns:
  - user: Summarise the log, and check web and the weather
    model:
      - summarize_text: {path: app.log}
        model:
          - say: The disk filled up.
      - together:
          - get_metrics: {service: web}
            fails: Prometheus is down.
          - check_weather: {city: Oslo}
            returns: {umbrella: true, stale: false}
      - say: The disk filled up, I cannot see web, and it will rain.
    expect:
      summarize_text: {summary: The disk filled up.}
  - user: Have ops check api
    model:
      - delegate: {tasks: [{agent: ops, task: check api}]}
        tasks:
          check api:
            - get_metrics: {service: api}
            - say: api has 4 replicas.
    expect:
      get_metrics: {services: [{replicas: 4}]}
