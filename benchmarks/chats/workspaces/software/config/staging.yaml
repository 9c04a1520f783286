server:
  port: 8081
  request_timeout: 45
database:
  host: db-stage-1.parcelhub.example
  pool_size: 6
logging:
  level: info
cache:
  ttl_seconds: 120
