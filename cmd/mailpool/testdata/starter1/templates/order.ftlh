<#import "layout.ftlh" as layout>
<#assign cell = "padding:10px 0;border-bottom:1px solid #e6e4dc" total = 0>
<@layout.page title="您的订单已发货">
  <p style="margin:0 0 16px">${name}，您好。订单 ${order?c} 已于 ${shipped_at?datetime.iso?string("M月d日 HH:mm")} 寄出。</p>
  <table width="100%" cellpadding="0" cellspacing="0" style="font-size:15px">
    <#list items as item>
      <#assign total += item.price * item.count>
      <tr>
        <td style="${cell}">${item.name}</td>
        <td style="${cell};color:#66706a" align="right">× ${item.count}</td>
        <td style="${cell}" align="right">${(item.price * item.count)?string.currency}</td>
      </tr>
    </#list>
    <tr>
      <td style="padding-top:12px;font-weight:600" colspan="2">合计</td>
      <td style="padding-top:12px;font-weight:600" align="right">${total?string.currency}</td>
    </tr>
  </table>
  <@layout.button href="https://shop.example.com/orders/${order?c}">查看物流</@layout.button>
</@layout.page>
