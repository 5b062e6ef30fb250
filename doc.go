// Package mailpool sends e-mail without making its caller wait.
//
// A config file names servers, which are SMTP accounts, and models, which are
// kinds of mail: a welcome, a login code, an invoice. Each model has its own
// server, sender, template, queue and pool of workers, so a server that hangs
// delays only its own models. A program names a model and a recipient:
//
//	m, err := mailpool.Open("mailpool.xml")
//	…
//	id, err := m.SendTemplate(ctx, "welcome", "ada@example.com", map[string]any{"name": "Ada"})
//	…
//	err = m.Close(ctx)
//
// # Sending
//
// A send checks and renders the mail, so a bad address or a missing param
// comes back at once, and then queues it. Workers deliver it, with retries.
//
//   - [Mailer.SendTemplate], [Mailer.SendFixed] and [Mailer.SendContent] cover the common cases.
//   - [Mailer.Send] takes a [Message], which can also have attachments, copies, a
//     time to send at, and a key that makes the send safe to repeat.
//   - [Mailer.SendWait] is for bulk jobs. It waits for room in a full queue, where
//     the others return [ErrQueueFull].
//   - [Mailer.Render] returns the mail without sending it.
//
// Test a send's error with [errors.Is], against [ErrInvalidMessage], [ErrTemplate]
// and the other errors of this package.
//
// # Following a message
//
// Every message that was queued ends in exactly one final [State]. [Mailer.Wait]
// waits for that state, [Mailer.Status] returns the current one, and [OnResult]
// has a function called as each message ends. [Mailer.List] searches the
// messages. [Mailer.Events] also reports what happens after delivery, such as a
// bounce.
//
// # Configuration
//
// [Open] reads an XML or YAML file. A program can also build a [Config] in code,
// and pass it to [New]. Package [github.com/mailpool/mailpool/config]
// describes every field and its default. [Mailer.Reload] and [Mailer.Reconfigure]
// change the config of a running mailer without losing mail.
//
// # Stores and shutting down
//
// The queue is in memory unless the config names a durable store, whose
// package must then be imported as an SQL driver is:
//
//	import _ "github.com/mailpool/mailpool/queue/sqlite"
//
// Call [Mailer.Close] before the program ends. With the memory store, it sends
// what is still queued, and reports what it could not send. With a durable
// store, queued mail stays there until the next start.
//
// # Operating a mailer
//
// [Mailer.Stats] reports on the queues and the servers, and [Mailer.Probe] tests a
// server's login. [Mailer.Pause] holds back a model's mail. [Mailer.Cancel] and
// [Mailer.Retry] act on one message, and [Mailer.CancelAll] and [Mailer.RetryAll]
// on many. [Mailer.Erase] removes a person's data.
//
// # The default mailer
//
// A program that needs only one mailer, and only to know whether a mail was
// queued, can use [Init], [SendTemplateEmail] and [Destroy] instead of a [Mailer].
//
// # Testing
//
// Package [github.com/mailpool/mailpool/mailpooltest] gives tests a real inbox
// to send to. With [DryRun], a mailer checks and renders mail but sends none.
package mailpool
