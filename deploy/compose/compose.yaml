# Two replicas of mailpool on one PostgreSQL. docs/guides/deploy.md says how to make the secrets and start them.
name: mailpool

services:
  db:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: mailpool
      POSTGRES_PASSWORD_FILE: /run/secrets/db_password
    secrets: [db_password]
    volumes:
      - db:/var/lib/postgresql/data
    healthcheck:
      # While it sets itself up, the server listens only on a socket. So this asks by TCP.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, mailpool]
      interval: 2s
      retries: 30

  mailpool:
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
    restart: unless-stopped
    command: [serve, --listen, ":8025", --log-format, json]
    deploy:
      replicas: 2
    depends_on:
      db:
        condition: service_healthy
    # Other containers reach both replicas as http://mailpool:8025. On the host, each has a port of its own.
    ports:
      - 127.0.0.1:8025-8026:8025
    volumes:
      - ./config:/etc/mailpool:ro
    secrets: [db_password, smtp_password, app_token, admin_token]
    read_only: true
    tmpfs: [/tmp]
    # A drain may take 30 seconds.
    stop_grace_period: 45s

secrets:
  db_password: {file: secrets/db_password}
  smtp_password: {file: secrets/smtp_password}
  app_token: {file: secrets/app_token}
  admin_token: {file: secrets/admin_token}

volumes:
  db:
