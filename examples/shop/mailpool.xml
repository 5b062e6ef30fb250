<?xml version="1.0" encoding="UTF-8"?>
<mailpool>
  <template_root>templates</template_root>
  <!-- "mailpool serve" keeps its queue in mailpool.db. For another place: <store>sqlite:PATH</store> -->

  <!-- An SMTP account. In place of host and port you can name a provider:
       gmail, microsoft365, ses, mailgun, postmark, resend, sendgrid, qq, exmail, 163 or aliyun. -->
  <server name="main">
    <host>smtp.example.com</host>
    <port>587</port>
    <username>shop@example.com</username>
    <password>${SMTP_PASSWORD}</password>
  </server>

  <!-- How mail in Markdown looks. -->
  <brand>
    <name>Example Tea</name>
    <url>https://shop.example.com</url>
    <logo>templates/logo.png</logo>
    <color>#1a7f5a</color>
    <footer>templates/footer.md</footer>
  </brand>

  <!-- What every model has, unless it says otherwise. -->
  <defaults>
    <from>Example Tea &lt;shop@example.com&gt;</from>
    <time_zone>Asia/Shanghai</time_zone>
  </defaults>

  <!-- A model is a kind of mail, with its own queue and workers. Its Markdown file has the subject too.
       The locale zh-CN picks welcome_zh.md and footer_zh.md. -->
  <model name="welcome">
    <template>templates/welcome.md</template>
    <workers>4</workers>
    <queue>1000</queue>
  </model>

  <!-- params/confirm_address.json shows what a caller sends; "mailpool check" renders it in each language. -->
  <model name="confirm_address">
    <template>templates/confirm_address.md</template>
  </model>

  <model name="reset_password">
    <template>templates/reset_password.md</template>
    <expire>1h</expire>
    <per_recipient>5/1h</per_recipient>
  </model>

  <!-- It goes ahead of all other mail, and is no use after ten minutes. -->
  <model name="login_code">
    <template>templates/login_code.md</template>
    <priority>10</priority>
    <expire>10m</expire>
    <per_recipient>5/10m</per_recipient>
  </model>

  <model name="receipt">
    <template>templates/receipt.md</template>
    <params>
      <currency>CNY</currency>
    </params>
    <date_params>paid_at</date_params>
  </model>

  <!-- A mail can also be HTML of your own, here in FreeMarker, with its words in messages.properties. -->
  <model name="order">
    <subject>${msg("order.subject", order?c)}</subject>
    <template>templates/order.ftlh</template>
    <params>
      <currency>¥</currency>
    </params>
    <date_params>shipped_at</date_params>
  </model>

  <!-- Fixed content, the same for every reader. -->
  <model name="closed">
    <subject>Your account is closed · 您的账户已注销</subject>
    <content_type>text/markdown</content_type>
    <content>Your account is closed, and its data erased. We are sorry to see you go.

您的账户已注销，相关数据已删除。期待与您再次相见。</content>
  </model>

  <!-- The caller gives the content. -->
  <model name="alert">
    <from>shop@example.com</from>
    <subject>Alert from the shop</subject>
  </model>
</mailpool>
