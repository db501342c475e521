# The server that chtest starts, for work by hand:
#   docker compose up -d
#   export CLICKHOUSE_DSN=clickhouse://127.0.0.1:9000
services:
  clickhouse:
    image: clickhouse/clickhouse-server:26.7
    environment:
      CLICKHOUSE_SKIP_USER_SETUP: "1"
    ports:
      - 127.0.0.1:9000:9000
      - 127.0.0.1:8123:8123
    volumes:
      - ./chtest/config/server.xml:/etc/clickhouse-server/config.d/chtest.xml:ro
      - ./chtest/config/users.xml:/etc/clickhouse-server/users.d/chtest.xml:ro
    healthcheck:
      test: [CMD, clickhouse-client, --query, SELECT 1]
      interval: 2s
      retries: 30
