<#-- UTF-8 · 订单发货通知. Its words are in messages*.properties. -->
<#import "layout.ftlh" as layout>
<#function price amount><#return currency + amount?string("#,##0.00")></#function>
<#assign cell = "padding:10px 0;border-bottom:1px solid #e6e4dc" total = 0>
<@layout.page title=msg("order.title") preview=msg("order.preview")>
  <p style="margin:0 0 16px">${msg("order.intro", name, order?c, shipped_at)}</p>
  <table width="100%" cellpadding="0" cellspacing="0" style="font-size:15px">
    <#list items as item>
      <#assign total += item.price * item.count>
      <tr>
        <td style="${cell}">${item.name}</td>
        <td style="${cell};color:#66706a;white-space:nowrap" align="right">× ${item.count}</td>
        <td style="${cell}" align="right">${price(item.price * item.count)}</td>
      </tr>
    </#list>
    <tr>
      <td style="padding-top:12px;font-weight:600" colspan="2">${msg("order.total")}</td>
      <td style="padding-top:12px;font-weight:600" align="right">${price(total)}</td>
    </tr>
  </table>
  <@layout.button href="${layout.site}/orders/${order?c}">${msg("order.track")}</@layout.button>
  <@layout.note>${msg("order.care")}</@layout.note>
</@layout.page>
