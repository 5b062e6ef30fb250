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

  <!-- This template is saved in GBK. Mail always leaves as UTF-8. -->
  <model name="order">
    <from>示例茶铺 &lt;shop@example.com&gt;</from>
    <subject>您的订单 ${order?c} 已发货</subject>
    <template>templates/order.ftlh</template>
    <encoding>GBK</encoding>
    <locale>zh-CN</locale>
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

  <!-- Fixed content. -->
  <model name="closed">
    <from>Example Tea &lt;shop@example.com&gt;</from>
    <subject>Your account is closed</subject>
    <content><![CDATA[<p>Your account is closed, and its data erased. We are sorry to see you go.</p>]]></content>
  </model>

  <!-- The caller gives the content. -->
  <model name="alert">
    <from>shop@example.com</from>
    <subject>Alert from the shop</subject>
  </model>
</mailpool>
