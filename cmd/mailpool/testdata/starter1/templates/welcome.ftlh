<#import "layout.ftlh" as layout>
<@layout.page title="Welcome, ${name}">
  <p style="margin:0">Your account is ready. We buy from small gardens, pack to order, and post within two days.</p>
  <#if coupon??>
    <@layout.note>Take ten percent off your first order with the code <strong>${coupon}</strong>.</@layout.note>
  </#if>
  <@layout.button href="https://shop.example.com/teas">See this season's teas</@layout.button>
</@layout.page>
