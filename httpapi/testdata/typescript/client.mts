// Calls through a generated client. The test writes mailpool.d.mts and events.mts.
import createClient from "openapi-fetch";
import { events } from "./events.mjs";
import type { paths } from "./mailpool.mjs";
import { describe } from "./webhook.mjs";

export async function run(baseUrl: string, token: string): Promise<void> {
  const client = createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${token}` } });

  const message = { model: "welcome", to: "cy@example.com", params: { name: "Cy" }, send_at: Date.now() };
  const sent = await client.POST("/v1/messages", { params: { header: { "Idempotency-Key": "cy" } }, body: message });
  if (sent.error) throw new Error(sent.error.detail);

  const status = await client.GET("/v1/messages/{id}", { params: { path: sent.data, query: { wait: "30s" } } });
  if (status.error) throw new Error(status.error.detail);
  console.log(`${status.data.recipients[0].address} is ${status.data.state}`);

  const unknown = { model: "nope", to: ["cy@example.com"] };
  const refused = await client.POST("/v1/messages", { body: unknown });
  console.log(`refused: ${refused.error?.code}`);

  const batch = await client.POST("/v1/messages/batch", { body: [message, unknown] });
  console.log(`batch: ${batch.data?.results.filter((result) => result.id).length} of 2`);

  const page = await client.GET("/v1/events", { params: { query: { limit: 10 } } });
  if (page.error) throw new Error(page.error.detail);
  for (const event of [...events, ...page.data.events]) console.log(describe(event));
}
