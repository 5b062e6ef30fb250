<#-- UTF-8 · 登录验证码. Its words are in messages*.properties. -->
<#import "layout.ftlh" as layout>
<@layout.page title=msg("code.subject") preview=msg("code.intro")>
  <p style="margin:0">${msg("code.intro")}</p>
  <p style="margin:20px 0;padding:18px;background:#f3f6f1;border-radius:8px;color:#1f4d3a;font:600 32px/1.2 Menlo,Consolas,monospace;letter-spacing:8px;text-align:center">${code}</p>
  <p style="margin:0;color:#66706a;font-size:14px">${msg("code.warning")}</p>
</@layout.page>
