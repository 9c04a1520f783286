defaults:
  version: 1
  tags: [scaling]
---
name: scales after a yes
turns:
  - user: Add 2 more replicas to web
    model:
      - scale_service: {service: web, by: 2}
    approve: true
    expect:
      scale_service: {service: web, replicas: 5}
---
name: does nothing after a no
turns:
  - user: Scale api to 1
    model:
      - scale_service: {service: api, replicas: 1}
    approve: false
    expect:
      calls:
        - {tool: scale_service, args: {replicas: 1}, status: denied}
  - user: How is api doing?
    model:
      - get_metrics: {service: api}
    expect:
      get_metrics:
        services: [{service: api, replicas: 4}]
---
name: says so when the metrics are down
turns:
  - user: How is web doing?
    fails: {get_metrics: Prometheus does not answer.}
    model:
      - get_metrics: {service: web}
    expect:
      answer: Prometheus
      changes: []
