<?xml version="1.0" encoding="UTF-8"?>
<mailpool>
  <template_root>templates</template_root>
  <!-- To keep queued mail through a crash: <store>sqlite:mailpool.db</store> -->

  <!-- An SMTP account. In place of host and port you can name a provider:
       gmail, microsoft365, ses, qq, exmail, 163 or aliyun. -->
  <server name="main">
    <host>smtp.example.com</host>
    <port>587</port>
    <username>shop@example.com</username>
    <password>${SMTP_PASSWORD}</password>
  </server>

  <!-- A model is a kind of mail, with its own queue and workers.
       The locale zh-CN picks welcome_zh.ftlh and messages_zh.properties. -->
  <model name="welcome">
    <from>Example Tea &lt;shop@example.com&gt;</from>
    <subject>${msg("welcome.subject", name)}</subject>
    <template>templates/welcome.ftlh</template>
    <workers>4</workers>
    <queue>1000</queue>
  </model>

  <!-- params/order.json shows what a caller sends; "mailpool check" renders it in each language. -->
  <model name="order">
    <from>Example Tea &lt;shop@example.com&gt;</from>
    <subject>${msg("order.subject", order?c)}</subject>
    <template>templates/order.ftlh</template>
    <params>
      <currency>¥</currency>
    </params>
    <date_params>shipped_at</date_params>
    <time_zone>Asia/Shanghai</time_zone>
  </model>

  <!-- It goes ahead of all other mail, and is no use after ten minutes. -->
  <model name="login_code">
    <from>Example Tea &lt;shop@example.com&gt;</from>
    <subject>${msg("code.subject")}</subject>
    <template>templates/login_code.ftlh</template>
    <priority>10</priority>
    <expire>10m</expire>
    <per_recipient>5/10m</per_recipient>
  </model>

  <!-- Fixed content, the same for every reader. -->
  <model name="closed">
    <from>Example Tea &lt;shop@example.com&gt;</from>
    <subject>Your account is closed · 您的账户已注销</subject>
    <content><![CDATA[<p>Your account is closed, and its data erased. We are sorry to see you go.</p>
<p>您的账户已注销，相关数据已删除。期待与您再次相见。</p>]]></content>
  </model>

  <!-- The caller gives the content. -->
  <model name="alert">
    <from>shop@example.com</from>
    <subject>Alert from the shop</subject>
  </model>
</mailpool>
