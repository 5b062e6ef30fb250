<#-- UTF-8 · 邮件框架. The frame of a mail in HTML. Its words are in messages*.properties. -->
<#assign site = "https://shop.example.com">

<#-- preview is the line that an inbox shows beside the subject. -->
<#macro page title preview>
<!doctype html>
<html lang="${.lang}">
<head>
  <meta charset="utf-8">
  <meta name="viewport" content="width=device-width, initial-scale=1">
  <title>${title}</title>
</head>
<body style="margin:0;padding:0;background:#f3f1ea">
<div style="display:none;mso-hide:all">${preview}</div>
<table role="presentation" width="100%" cellpadding="0" cellspacing="0"><tr><td align="center" style="padding:32px 16px">
  <!--[if mso]><table role="presentation" width="560"><tr><td><![endif]-->
  <table role="presentation" width="100%" cellpadding="0" cellspacing="0" style="max-width:560px;text-align:left;color:#2b332e;font:16px/1.6 -apple-system,'Segoe UI','PingFang SC','Microsoft YaHei',Helvetica,Arial,sans-serif">
    <tr><td style="padding:18px 28px;background:#1f4d3a;border-radius:12px 12px 0 0;color:#ffffff;font-size:18px;font-weight:600;letter-spacing:.5px">${msg("shop")}</td></tr>
    <tr><td style="padding:32px 28px;background:#ffffff;border-radius:0 0 12px 12px">
      <h1 style="margin:0 0 16px;color:#1f4d3a;font-size:26px;line-height:1.3">${title}</h1>
      <#nested>
    </td></tr>
    <tr><td style="padding:20px 28px;color:#66706a;font-size:13px">${msg("help")}<br>${msg("footer")}</td></tr>
  </table>
  <!--[if mso]></td></tr></table><![endif]-->
</td></tr></table>
</body>
</html>
</#macro>

<#macro button href>
<table role="presentation" cellpadding="0" cellspacing="0" style="margin-top:28px"><tr>
  <td style="padding:12px 26px;background:#b4532a;border-radius:8px"><a href="${href}" style="color:#ffffff;font-weight:600;text-decoration:none"><#nested></a></td>
</tr></table>
</#macro>

<#macro note>
<p style="margin:20px 0 0;padding:14px 18px;background:#f3f6f1;border-radius:8px;font-size:15px"><#nested></p>
</#macro>
