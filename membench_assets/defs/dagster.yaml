telemetry:
  enabled: false

nux:
  enabled: false

# Only a job that asks for retries gets them, as `evolve` does.
run_retries:
  enabled: true
  max_retries: 0

run_monitoring:
  enabled: true
  poll_interval_seconds: 30
