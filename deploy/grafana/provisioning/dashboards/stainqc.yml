apiVersion: 1

providers:
  - name: stainqc
    type: file
    options:
      path: /etc/grafana/dashboards
