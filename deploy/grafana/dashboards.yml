apiVersion: 1
providers:
  - {name: Cercano, type: file, options: {path: /etc/grafana/dashboards}}
