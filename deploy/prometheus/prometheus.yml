# For deploy/compose.yml.
global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: cercano
    static_configs:
      - targets: ["cercano:9464"]
