<#import "/spring.ftl" as spring>
<@ui.page>
  <h1><@spring.message "shipped.title"/></h1>
  <p><@spring.messageArgs "greeting", [user.getName()]/></p>
  <p>${order.id?c}: ${order.shippedAt?string("d MMM yyyy HH:mm")}</p>
  ${order.noteHtml}
</@ui.page>
