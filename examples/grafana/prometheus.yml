# Make the token with: agentkit token create prometheus --only get_time_info > agentkit.token
scrape_configs:
  - job_name: agentkit
    scrape_interval: 15s
    authorization:
      credentials_file: agentkit.token
    static_configs:
      # Each `agentkit serve`, and each `agentkit worker --port N`.
      - targets: ["127.0.0.1:8000"]
