<#-- UTF-8 · 欢迎邮件 -->
<#import "layout.ftlh" as layout>
<@layout.page title="${name}，欢迎您" preview="您的账户已经开通。">
  <p style="margin:0">您的账户已经开通。我们的茶来自小茶园，下单后现包，两天内寄出。</p>
  <#if coupon?has_content>
    <@layout.note>首单使用优惠码 <strong>${coupon}</strong>，可享九折。</@layout.note>
  </#if>
  <@layout.button href="${layout.site}/teas">看看当季新茶</@layout.button>
</@layout.page>
