global:
  scrape_interval: 15s
  evaluation_interval: 1m

rule_files:
  - alerts.yml

scrape_configs:
  # The dashboard and the alerts know the daemon by this job name.
  - job_name: stainqc
    authorization:
      credentials_file: /run/secrets/stainqc_password
    static_configs:
      - targets: ["stainqc:8642"]

# To have alerts delivered, name the lab's Alertmanager:
# alerting:
#   alertmanagers:
#     - static_configs:
#         - targets: ["alertmanager:9093"]
