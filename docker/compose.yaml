# One NATS server for Gatepost. docs/nats.md says how to use it.
services:
  nats:
    image: nats:2.15.1
    command: [--config, /etc/gatepost/nats.conf, --store_dir, /data]
    restart: unless-stopped
    # The inner quotes keep the server from reading a password that starts with a digit as a number.
    environment:
      AGENT_PASSWORD: '"${AGENT_PASSWORD:?set it in docker/.env}"'
      OPERATOR_PASSWORD: '"${OPERATOR_PASSWORD:?set it in docker/.env}"'
      SYSTEM_PASSWORD: '"${SYSTEM_PASSWORD:?set it in docker/.env}"'
    ports: ["${BIND_ADDRESS:-127.0.0.1}:4222:4222"]
    volumes:
      - .:/etc/gatepost:ro
      - data:/data

  # docker compose run --rm amq init --agents ada,bo --server nats://nats:4222
  amq:
    profiles: [cli]
    build:
      context: ..
      dockerfile: docker/Dockerfile
    depends_on: [nats]
    environment:
      NATS_USER: agent
      NATS_PASSWORD: ${AGENT_PASSWORD:?set it in docker/.env}
    volumes:
      - project:/project
      - keys:/home/node/.gatepost

volumes:
  data:
  project:
  keys:
