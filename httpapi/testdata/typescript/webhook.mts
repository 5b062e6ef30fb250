// A webhook's handler, typed by the generated mailpool.d.mts.
import type { webhooks } from "./mailpool.mjs";

type Webhook = webhooks["event"]["post"];
export type MailEvent = Webhook["requestBody"]["content"]["application/json"];

export function signedText(headers: Webhook["parameters"]["header"], body: string): string {
  return `${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${body}`;
}

// This does not compile unless it handles every type of event.
export function describe(event: MailEvent): string {
  switch (event.type) {
    case "message.sent":
    case "message.cancelled":
      return `${event.data.id} is ${event.data.state}, for user ${event.data.metadata?.user}`;
    case "message.partial":
    case "message.failed":
    case "message.unknown":
    case "message.expired":
      return `missed ${event.data.recipients.filter((to) => to.state !== "sent").map((to) => to.address)}`;
    case "recipient.delivered":
      return `delivered to ${event.data.address}`;
    case "recipient.bounced":
    case "recipient.complained":
      return `${event.data.kind} from ${event.data.address}`;
    case "recipient.unsubscribed":
      return `${event.data.address} left ${event.data.list}`;
    case "recipient.resubscribed":
      return `${event.data.address} is back`;
    case "server.unhealthy":
    case "server.healthy":
      return `${event.data.name} is ${event.data.health}`;
  }
}
