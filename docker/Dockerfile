# The amq command. Build it from the repository's top: docker build -f docker/Dockerfile -t gatepost .
FROM node:22-slim AS build
WORKDIR /source
COPY . .
RUN npm ci && npm pack --pack-destination /tmp

FROM node:22-slim
RUN apt-get update && apt-get install -y --no-install-recommends git && rm -rf /var/lib/apt/lists/*
COPY --from=build /tmp/gatepost-bus-*.tgz /tmp/
RUN npm install --global /tmp/gatepost-bus-*.tgz && rm /tmp/gatepost-bus-*.tgz \
  && install -d -o node -g node /project /home/node/.gatepost
USER node
WORKDIR /project
ENTRYPOINT ["amq"]
CMD ["--help"]
