template_root: templates
brand: {name: Example Tea, url: "https://shop.example.com", logo: logo.png, color: "#1a7f5a", footer: footer.md}
defaults: {from: shop@example.com, retry: {attempts: 9}}
store: sqlite:mail.db
retention: 24h
sandbox: {allow: ["*@corp.example", ada@example.com], redirect_to: qa@corp.example}
events: true
webhooks: [{name: shop, url: "https://example.com/hook", secret: whsec_c2VjcmV0, events: [message.*], models: [welcome]}]
unsubscribe: {url: "https://mail.example.com", secret: new, old_secrets: [old]}
feedback:
  - name: bounces
    imap: imap.example.com:993
    folder: Returned
    security: tls
    ca_file: ca.pem
    tls_server_name: mx.example.net
    tls_fingerprint: "0123012301230123012301230123012301230123012301230123012301230123"
    proxy: socks5://proxy.example.com
    username: shop
    password: p
  - {name: filed, imap: imap.example.com, username: shop, password_file: password.txt}
  - name: office
    imap: imap.example.com
    username: shop
    oauth2: {token_url: "https://login.example.com/token", client_id: id, client_secret: cs, scopes: [a], refresh_token: rt}
submission: {listen: ":2525", cert_file: cert.pem, key_file: key.pem, tls: implicit, model: welcome, networks: [10.0.0.0/8], aliases: {root: ops@example.com}}
http:
  listen: ":9000"
  public_listen: ":9001"
  tokens:
    - {name: shop, token: t1, models: [welcome, closed], resend: welcome}
    - {name: ops, token: t2, admin: true, cancel: true, editor: true, support: true, feedback: true, test_to: ["*@example.com"]}
servers:
  - name: main
    host: smtp.example.com
    port: 2525
    security: starttls
    ca_file: ca.pem
    tls_server_name: mx.example.net
    tls_fingerprint: 0123012301230123012301230123012301230123012301230123012301230123
    tls_legacy: true
    reply_encoding: GBK
    helo: shop.example.com
    username: shop
    password: ${SMTP_PASSWORD}
    auth: login
    insecure_auth: true
    connections: 3
    rate: [14/s, 5/10m]
    recipient_rate: 2000/24h
    max_recipients: 50
    messages_per_connection: 100
    timeout: 90s
    idle_timeout: 5s
    pipelining: true
    window: 16
  - name: backup
    provider: microsoft365
    username: shop@example.com
    oauth2:
      token_url: https://login.example.com/token
      client_id: id
      client_secret: cs
      scopes: [a, b]
      refresh_token: rt
  - {name: spare, host: "::1", username: shop, password_file: password.txt}
  - name: api
    transport: ses
    endpoint: https://ses.example.com
    region: eu-west-1
    access_key_id: id
    secret_access_key: sk
    configuration_set: shop
    sns_topic: arn:aws:sns:eu-west-1:123456789012:mail
    proxy: socks5://proxy.example.com
  - {name: hosted, provider: mailgun, hook_secret: hs}
models:
  - name: welcome
    server: [main, backup]
    from: 商店 <shop@example.com>
    reply_to: help@example.com
    bcc: archive@example.com
    senders: ["*@example.com"]
    envelope_from: bounce@example.com
    headers:
      X-Team: shop
      X-Count: 007
    subject: 欢迎，${name}
    template: welcome.html
    text_template: welcome.txt
    content_type: text/html
    engine: freemarker
    encoding: GBK
    escape: false
    text_part: auto
    inline_css: true
    locale: zh_CN
    time_zone: UTC
    number_format: 0.00
    date_format: yyyy-MM-dd
    time_format: HH:mm
    datetime_format: iso
    params: {shop: Tea, site: {url: "https://example.com"}, tags: [a, 007]}
    date_params: [at, items.*.at]
    html_params: note, footer
    messages: i18n/mail
    auto_import: {ui: lib/ui.ftl}
    auto_include: top.ftl
    classic_compatible: true
    boolean_format: yes,no
    tag_syntax: auto_detect
    workers: 2
    queue: 0
    scheduled: 500
    queue_bytes: 100MB
    rate: 30/m
    per_recipient: 3/h
    priority: -1
    retry: {attempts: 3, backoff: 1s, max_backoff: 1m}
    expire: 10m
    keep: 30d
    in_doubt: stop
    dkim: {domain: example.com, selector: 2027, key_file: dkim.pem, key_dir: keys}
    brand: {name: Example Cups, url: "https://cups.example.com", logo: "https://cups.example.com/logo.png", color: "#175", footer: cups.md}
  - name: closed
    suppress: true
    list: news
    server: spare
    from: shop@example.com
    subject_template: subject.txt
    template: closed.html
    layout: layout.html
    attachments: [terms.pdf, images/seal.png]
    content: |
      <p>Costs ${5} & more</p>
