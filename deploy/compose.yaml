# Copy env.example to .env, fill it in, and run `docker compose up --build --detach` here.
name: stainqc

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging: { driver: local }

services:
  stainqc:
    <<: *service
    build: { context: .., dockerfile: deploy/Dockerfile }
    command: [watch, /inbox, --out, /results, --config, /etc/stainqc.toml]
    environment:
      STAINQC_PASSWORD: ${STAINQC_PASSWORD:?set it in .env}
      STAINQC_DATABASE: postgresql://stainqc@postgres/stainqc
      # Kept out of the URL, where its punctuation would need escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    ports: ["${LISTEN_ON:-127.0.0.1}:8642:8642"]
    volumes:
      - type: bind
        source: ${INBOX:?set it in .env}
        target: /inbox
        read_only: true
        bind: { create_host_path: false }
      - ./stainqc.toml:/etc/stainqc.toml:ro
      - ${RESULTS:-results}:/results
      - cache:/cache
      # And each folder that slides are delivered to, such as /srv/ims/import:/ims
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    init: true
    stop_grace_period: 1m
    networks: [default, database]
    depends_on:
      postgres: { condition: service_healthy }

  postgres:
    <<: *service
    image: postgres:17
    environment:
      POSTGRES_USER: stainqc
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: [postgres:/var/lib/postgresql/data]
    networks: [database]
    healthcheck:
      # Over TCP, because the server that makes the database listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, stainqc]
      interval: 5s
      start_period: 1m

  # It has no password of its own, so its port is not published.
  prometheus:
    <<: *service
    image: prom/prometheus:v2.53.4
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=1y
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    secrets: [stainqc_password]
    cap_drop: [ALL]

  grafana:
    <<: *service
    image: grafana/grafana:11.6.3
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/stainqc.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    ports: ["${LISTEN_ON:-127.0.0.1}:3000:3000"]
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    cap_drop: [ALL]

secrets:
  stainqc_password: { environment: STAINQC_PASSWORD }

networks:
  database: { internal: true }

volumes:
  results:
  cache:
  postgres:
  prometheus:
  grafana:
