telemetry:
  enabled: false

nux:
  enabled: false
