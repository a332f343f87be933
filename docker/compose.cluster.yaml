# Three NATS servers for Gatepost. docs/nats.md says how to use them.
x-node: &node
  image: nats:2.15.1
  command: [--config, /etc/gatepost/cluster.conf, --store_dir, /data]
  restart: unless-stopped

# The inner quotes keep the server from reading a password that starts with a digit as a number.
x-environment: &environment
  AGENT_PASSWORD: '"${AGENT_PASSWORD:?set it in docker/.env}"'
  OPERATOR_PASSWORD: '"${OPERATOR_PASSWORD:?set it in docker/.env}"'
  SYSTEM_PASSWORD: '"${SYSTEM_PASSWORD:?set it in docker/.env}"'
  ROUTE_PASSWORD: '"${ROUTE_PASSWORD:?set it in docker/.env}"'
  ROUTE_LISTEN: '"0.0.0.0:6222"'
  ROUTE_1: '"nats://route:${ROUTE_PASSWORD}@nats1:6222"'
  ROUTE_2: '"nats://route:${ROUTE_PASSWORD}@nats2:6222"'
  ROUTE_3: '"nats://route:${ROUTE_PASSWORD}@nats3:6222"'

services:
  nats1:
    <<: *node
    environment:
      <<: *environment
      NODE_NAME: nats1
    ports: ["${BIND_ADDRESS:-127.0.0.1}:4222:4222"]
    volumes:
      - .:/etc/gatepost:ro
      - data1:/data

  nats2:
    <<: *node
    environment:
      <<: *environment
      NODE_NAME: nats2
    ports: ["${BIND_ADDRESS:-127.0.0.1}:4223:4222"]
    volumes:
      - .:/etc/gatepost:ro
      - data2:/data

  nats3:
    <<: *node
    environment:
      <<: *environment
      NODE_NAME: nats3
    ports: ["${BIND_ADDRESS:-127.0.0.1}:4224:4222"]
    volumes:
      - .:/etc/gatepost:ro
      - data3:/data

  # docker compose -f compose.cluster.yaml run --rm amq init --agents ada,bo --server nats1,nats2,nats3
  amq:
    profiles: [cli]
    build:
      context: ..
      dockerfile: docker/Dockerfile
    depends_on: [nats1, nats2, nats3]
    environment:
      NATS_USER: agent
      NATS_PASSWORD: ${AGENT_PASSWORD:?set it in docker/.env}
    volumes:
      - project:/project
      - keys:/home/node/.gatepost

volumes:
  data1:
  data2:
  data3:
  project:
  keys:
