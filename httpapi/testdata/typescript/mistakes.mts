// Each line here must be refused by the compiler. That shows that the generated types are not merely loose.
import type { Client } from "openapi-fetch";
import type { paths } from "./mailpool.mjs";
import type { MailEvent } from "./webhook.mjs";

export async function mistakes(client: Client<paths>, event: MailEvent): Promise<void> {
  // @ts-expect-error: a message needs a model
  await client.POST("/v1/messages", { body: { to: "ada@example.com" } });
  // @ts-expect-error: an address is a string
  await client.POST("/v1/messages", { body: { model: "welcome", to: 7 } });
  // @ts-expect-error: there is no such state
  await client.GET("/v1/messages", { params: { query: { state: "lost" } } });
  // @ts-expect-error: there is no such type
  if (event.type === "message.opened") return;
  // @ts-expect-error: only a recipient's event has an address
  if (event.type === "message.sent") console.log(event.data.address);
  // @ts-expect-error: only a message's event has recipients
  if (event.type === "recipient.delivered") console.log(event.data.recipients);
  // @ts-expect-error: a server's event is about no model
  if (event.type === "server.healthy") console.log(event.data.model);
}
