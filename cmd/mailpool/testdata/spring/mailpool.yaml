template_root: src/main/resources/templates
servers:
  - name: main
    host: smtp.example.com
    username: shop@example.com
    password: ${SMTP_PASSWORD}
models:
  - name: shipped
    from: Example Tea <shop@example.com>
    subject: ${msg("shipped.subject", order.id?c)}
    template: src/main/resources/templates/mail/shipped.ftl
    messages: src/main/resources/messages
    auto_import: [mail/ui.ftl as ui]
    time_zone: Asia/Shanghai
    params: {shop: Example Tea}
    date_params: [order.shippedAt]
    html_params: [order.noteHtml]
