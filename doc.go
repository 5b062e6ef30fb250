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
// A send checks and renders the mail, so a bad address or a missing param
// comes back at once, and then queues it. Workers deliver it, with retries.
// Every message that was queued ends in exactly one final [State], which
// [Mailer.Wait], [Mailer.Status] and [OnResult] report.
//
// A program can also build a [Config] in code, and pass it to [New]. Package
// [github.com/mailpool/mailpool/config] describes every field and its default.
//
// The queue is in memory unless the config names a durable store, whose
// package must then be imported as an SQL driver is:
//
//	import _ "github.com/mailpool/mailpool/queue/sqlite"
//
// A program that wants one mailer and a yes or no can use [Init],
// [SendTemplateEmail] and [Destroy] instead. Package mailpooltest gives tests
// a real inbox to send to.
package mailpool
