"""HTTP API.

`app` builds the application. `middleware` authenticates and rate-limits each request. The routes in
`turns`, `conversations` and `tasks` receive a `RequestContext` (`dependencies`) and a validated
body (`schemas`).
"""
