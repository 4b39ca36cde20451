# docker compose -f compose.yaml -f compose.gpu.yaml up --build --detach
services:
  stainqc:
    build:
      args: { DEVICE: gpu }
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: 1, capabilities: [gpu] }
