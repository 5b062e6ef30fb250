// An application that knows only Resend's SDK. TestResendSDKForNode checks the mail that it sends.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Resend } from "resend";

// Without this variable, the SDK would call the real service.
assert.equal(new URL(process.env.RESEND_BASE_URL).hostname, "127.0.0.1");

const resend = new Resend();
const mail = { from: "Acme <acme@example.org>", to: "ada@example.com", subject: "Hi", html: "<p>Hi</p>" };

async function succeeds(call) {
  const { data, error } = await call;
  assert.equal(error, null);
  return data;
}

async function fails(call, statusCode, name, words) {
  const { error } = await call;
  assert.deepEqual([error?.statusCode, error?.name], [statusCode, name]);
  assert.match(error.message, words);
}

// A reminder is scheduled, moved and called off.
const tags = [{ name: "kind", value: "reminder" }];
const replyTo = ["help@example.org"];
const reminder = { ...mail, cc: "bo@example.com", replyTo, tags, scheduledAt: "2099-01-01T09:00Z" };
const once = { idempotencyKey: "reminder/7" };
const { id } = await succeeds(resend.emails.send(reminder, once));
assert.deepEqual(await succeeds(resend.emails.send(reminder, once)), { id });
await fails(resend.emails.send(mail, once), 409, "invalid_idempotent_request", /key/);

const scheduledAt = new Date("2098-06-01T09:00:00.123Z").toISOString();
assert.deepEqual(await succeeds(resend.emails.update({ id, scheduledAt })), { object: "email", id });
const got = await succeeds(resend.emails.get(id));
assert.deepEqual(
  [got.last_event, got.scheduled_at, got.cc, got.bcc, got.reply_to, got.tags, got.html],
  ["scheduled", scheduledAt, ["bo@example.com"], null, replyTo, tags, null],
);
assert.deepEqual(await succeeds(resend.emails.cancel(id)), { object: "email", id });
assert.equal((await succeeds(resend.emails.get(id))).last_event, "canceled");
await fails(resend.emails.update({ id, scheduledAt }), 409, "validation_error", /cancelled/);

// Batches.
const welcome = { to: "ada@example.com", template: { id: "welcome", variables: { name: "Ada" } } };
const bad = { ...mail, scheduledAt: "tomorrow at 9am" };
await fails(resend.batch.send([welcome, bad]), 422, "validation_error", /emails\[1\]: scheduled_at/);
const lenient = await succeeds(resend.batch.send([welcome, bad], { batchValidation: "permissive" }));
assert.deepEqual([lenient.data.length, lenient.errors.map((error) => error.index)], [1, [1]]);
const whole = await succeeds(resend.batch.send([mail, mail], { batchValidation: "permissive" }));
assert.deepEqual([whole.data.length, whole.errors], [2, []]);

// Refusals.
const remote = [{ filename: "a.pdf", path: "https://example.com/a.pdf" }];
await fails(resend.emails.send({ ...mail, attachments: remote }), 422, "invalid_attachment", /path/);
await fails(new Resend("re_wrong").emails.send(mail), 401, "invalid_api_key", /token/);
await fails(resend.domains.list(), 404, "not_found", /route/);

// This version of the SDK turns a Buffer into base64. Earlier ones left it to its toJSON.
const file = readFileSync("large.bin");
const shapes = { base64: () => file, list: () => Array.from(file), Buffer: () => file.toJSON() };
for (const [subject, content] of Object.entries(shapes)) {
  const attachments = [{ filename: "large.bin", content: content() }];
  await succeeds(resend.emails.send({ ...mail, subject, attachments }));
}
