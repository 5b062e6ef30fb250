store: postgres://mailpool:${file:/run/secrets/db_password}@db/mailpool?sslmode=disable

http:
  tokens:
    - {name: app, token: "${file:/run/secrets/app_token}"}
    - {name: admin, token: "${file:/run/secrets/admin_token}", admin: true}

servers:
  - name: main
    host: smtp.example.com
    username: shop@example.com
    password: ${file:/run/secrets/smtp_password}

models:
  - {name: welcome, from: Example Tea <shop@example.com>, template: welcome.md}
