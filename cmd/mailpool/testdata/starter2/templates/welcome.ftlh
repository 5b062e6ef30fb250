<#-- UTF-8 · 欢迎邮件. Readers of Chinese get welcome_zh.ftlh. -->
<#import "layout.ftlh" as layout>
<@layout.page title="Welcome, ${name}" preview="Your account is ready.">
  <p style="margin:0">Your account is ready. We buy from small gardens, pack to order, and post within two days.</p>
  <#if coupon?has_content>
    <@layout.note>Take ten percent off your first order with the code <strong>${coupon}</strong>.</@layout.note>
  </#if>
  <@layout.button href="${layout.site}/teas">See this season's teas</@layout.button>
</@layout.page>
