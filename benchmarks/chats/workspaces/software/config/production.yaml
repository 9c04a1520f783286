server:
  port: 8443
  request_timeout: 30
database:
  host: db-prod-2.parcelhub.example
  pool_size: 25
logging:
  level: warning
cache:
  ttl_seconds: 900
