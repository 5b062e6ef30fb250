<?xml version="1.0" encoding="UTF-8"?>
<mailpool>
  <template_root>templates</template_root>
  <store>sqlite:mail.db</store>
  <retention>24h</retention>
  <sandbox><allow>*@corp.example</allow><allow>ada@example.com</allow><redirect_to>qa@corp.example</redirect_to></sandbox>
  <http>
    <listen>:9000</listen><public_listen>:9001</public_listen>
    <token name="shop"><token>t1</token><model>welcome</model><model>closed</model><resend>welcome</resend></token>
    <token name="ops"><token>t2</token><admin>true</admin><cancel>true</cancel><editor>true</editor><support>true</support><feedback>true</feedback><test_to>*@example.com</test_to></token>
  </http>
  <server name="main">
    <host>
      smtp.example.com
    </host>
    <port>2525</port>
    <security>starttls</security>
    <ca_file>ca.pem</ca_file>
    <tls_server_name>mx.example.net</tls_server_name>
    <tls_fingerprint>0123012301230123012301230123012301230123012301230123012301230123</tls_fingerprint>
    <tls_legacy>true</tls_legacy>
    <reply_encoding>GBK</reply_encoding>
    <helo>shop.example.com</helo>
    <username>shop</username>
    <password>${SMTP_PASSWORD}</password>
    <auth>login</auth>
    <insecure_auth>true</insecure_auth>
    <connections>3</connections>
    <rate>14/s</rate>
    <rate>5/10m</rate>
    <recipient_rate>2000/24h</recipient_rate>
    <max_recipients>50</max_recipients>
    <messages_per_connection>100</messages_per_connection>
    <timeout>90s</timeout>
    <idle_timeout>5s</idle_timeout>
    <pipelining>true</pipelining>
    <window>16</window>
  </server>
  <server name="backup">
    <provider>microsoft365</provider>
    <username>shop@example.com</username>
    <oauth2>
      <token_url>https://login.example.com/token</token_url>
      <client_id>id</client_id>
      <client_secret>cs</client_secret>
      <scope>a</scope>
      <scope>b</scope>
      <refresh_token>rt</refresh_token>
    </oauth2>
  </server>
  <server name="spare" host="::1" username="shop" password_file="password.txt"/>
  <server name="api" transport="ses" endpoint="https://ses.example.com" region="eu-west-1" access_key_id="id" secret_access_key="sk"
    configuration_set="shop" sns_topic="arn:aws:sns:eu-west-1:123456789012:mail" proxy="socks5://proxy.example.com"/>
  <server name="hosted" provider="mailgun" hook_secret="hs"/>
  <events>true</events>
  <webhook name="shop" url="https://example.com/hook" secret="whsec_c2VjcmV0" events="message.*"><model>welcome</model></webhook>
  <unsubscribe url="https://mail.example.com" secret="new"><old_secret>old</old_secret></unsubscribe>
  <feedback name="bounces" imap="imap.example.com:993" folder="Returned" security="tls" ca_file="ca.pem" tls_server_name="mx.example.net"
    tls_fingerprint="0123012301230123012301230123012301230123012301230123012301230123" proxy="socks5://proxy.example.com" username="shop" password="p"/>
  <feedback name="filed" imap="imap.example.com" username="shop" password_file="password.txt"/>
  <feedback name="office" imap="imap.example.com" username="shop">
    <oauth2 token_url="https://login.example.com/token" client_id="id" client_secret="cs" refresh_token="rt"><scope>a</scope></oauth2>
  </feedback>
  <submission listen=":2525" cert_file="cert.pem" key_file="key.pem" tls="implicit" model="welcome">
    <networks>10.0.0.0/8</networks>
    <alias name="root">ops@example.com</alias>
  </submission>
  <model name="welcome">
    <server>main</server>
    <server>backup</server>
    <from>商店 &lt;shop@example.com&gt;</from>
    <reply_to>help@example.com</reply_to>
    <bcc>archive@example.com</bcc>
    <senders>*@example.com</senders>
    <envelope_from>bounce@example.com</envelope_from>
    <header name="X-Team">shop</header>
    <header name="X-Count">007</header>
    <subject>欢迎，${name}</subject>
    <template>welcome.html</template>
    <text_template>welcome.txt</text_template>
    <content_type>text/html</content_type>
    <engine>freemarker</engine>
    <encoding>GBK</encoding>
    <escape>false</escape>
    <text_part>auto</text_part>
    <inline_css>true</inline_css>
    <locale>zh_CN</locale>
    <time_zone>UTC</time_zone>
    <number_format>0.00</number_format>
    <date_format>yyyy-MM-dd</date_format>
    <time_format>HH:mm</time_format>
    <datetime_format>iso</datetime_format>
    <params shop="Tea"><site><url>https://example.com</url></site><tags>a</tags><tags>007</tags></params>
    <date_params>at</date_params>
    <date_params>items.*.at</date_params>
    <html_params>note, footer</html_params>
    <messages>i18n/mail</messages>
    <auto_import>lib/ui.ftl as ui</auto_import>
    <auto_include>top.ftl</auto_include>
    <classic_compatible>true</classic_compatible>
    <boolean_format>yes,no</boolean_format>
    <tag_syntax>auto_detect</tag_syntax>
    <workers>2</workers>
    <queue>0</queue>
    <scheduled>500</scheduled>
    <queue_bytes>100MB</queue_bytes>
    <rate>30/m</rate>
    <per_recipient>3/h</per_recipient>
    <priority>-1</priority>
    <retry><attempts>3</attempts><backoff>1s</backoff><max_backoff>1m</max_backoff></retry>
    <expire>10m</expire>
    <keep>30d</keep>
    <in_doubt>stop</in_doubt>
    <dkim><domain>example.com</domain><selector>2027</selector><key_file>dkim.pem</key_file><key_dir>keys</key_dir></dkim>
    <brand name="Example Cups" url="https://cups.example.com" logo="https://cups.example.com/logo.png" color="#175" footer="cups.md"/>
  </model>
  <model name="closed" suppress="true" list="news">
    <server>spare</server>
    <from>shop@example.com</from>
    <subject_template>subject.txt</subject_template>
    <template>closed.html</template>
    <layout>layout.html</layout>
    <attachment>terms.pdf</attachment>
    <attachment>images/seal.png</attachment>
    <content>
      <![CDATA[<p>Costs ${5} & more</p>
]]>
    </content>
  </model>
  <brand name="Example Tea" url="https://shop.example.com" logo="logo.png" color="#1a7f5a" footer="footer.md"/>
  <defaults from="shop@example.com"><retry attempts="9"/></defaults>
</mailpool>
