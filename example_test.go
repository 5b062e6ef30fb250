package mailpool_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"testing/fstest"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
)

// openExample opens testdata/mailpool.xml, with a local inbox for its server.
func openExample(opts ...mailpool.Option) (*mailpool.Mailer, *inbox.Inbox) {
	in, err := inbox.Start(refusing("550 5.1.1 no such user"))
	if err != nil {
		log.Fatal(err)
	}
	m, err := mailpool.Open("testdata/mailpool.xml", append(opts, mailpool.WithRedirect(in.Addr()))...)
	if err != nil {
		log.Fatal(err)
	}
	return m, in
}

func Example() {
	ctx := context.Background()
	m, inbox := openExample() // in a program: mailpool.Open("mailpool.xml")
	defer inbox.Close()

	// This returns as soon as the mail is rendered and queued.
	if _, err := m.SendTemplate(ctx, "welcome", "ada@example.com", map[string]any{"name": "Ada"}); err != nil {
		log.Fatal(err)
	}

	// As the program ends, give the queue some time to drain.
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	if err := m.Close(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(inbox.Messages()[0].Subject)
	// Output: Welcome, Ada
}

// A program needs no config file. With [mailpool.WithFS], it needs no template files on disk either.
func ExampleNew() {
	server, err := inbox.Start(inbox.Options{}) // stands in for your provider
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()

	templates := fstest.MapFS{ // in a program: an embed.FS
		"welcome.md": {Data: []byte("---\nsubject: Welcome, ${name}\n---\nYour account is ready.")},
	}
	m, err := mailpool.New(mailpool.Config{
		Servers: []mailpool.ServerConfig{{Name: "main", Host: "127.0.0.1", Port: server.Port(), Security: "none"}},
		Models:  []mailpool.ModelConfig{{Name: "welcome", From: "shop@example.com", Template: "welcome.md"}},
	}, mailpool.WithFS(templates))
	if err != nil {
		log.Fatal(err)
	}

	ctx := context.Background()
	if _, err := m.SendTemplate(ctx, "welcome", "ada@example.com", map[string]any{"name": "Ada"}); err != nil {
		log.Fatal(err)
	}
	if err := m.Close(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(server.Messages()[0].Subject)
	// Output: Welcome, Ada
}

func ExampleMailer_Wait() {
	ctx := context.Background()
	m, inbox := openExample()
	defer inbox.Close()
	defer m.Close(ctx)

	id, err := m.SendFixed(ctx, "closed", "ada@example.com, bad@example.com")
	if err != nil {
		log.Fatal(err)
	}
	status, err := m.Wait(ctx, id)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(status.State)
	for _, recipient := range status.Recipients {
		fmt.Println(recipient.Address, recipient.State, recipient.Code)
	}
	// Output:
	// partial
	// ada@example.com sent 250
	// bad@example.com failed 550
}

// A key makes it safe to repeat a send, after a time-out or a redelivered event.
func ExampleMailer_Send() {
	ctx := context.Background()
	m, inbox := openExample()
	defer inbox.Close()
	defer m.Close(ctx)

	invoice := mailpool.Message{
		Model:       "alert",
		To:          []string{"王小明 <wang@example.com>"},
		Subject:     "Invoice 1042",
		Content:     "<p>Your invoice is attached.</p>",
		Attachments: []mailpool.Attachment{{Filename: "账单.csv", Content: []byte("tea,12.50\n")}},
		Key:         "invoice-1042",
	}
	first, _ := m.Send(ctx, invoice)
	again, _ := m.Send(ctx, invoice)
	fmt.Println("same mail:", first == again)

	invoice.Subject = "Invoice 1043"
	_, err := m.Send(ctx, invoice)
	fmt.Println("conflict:", errors.Is(err, mailpool.ErrKeyConflict))
	// Output:
	// same mail: true
	// conflict: true
}

func ExampleMailer_Cancel() {
	ctx := context.Background()
	m, inbox := openExample()
	defer inbox.Close()
	defer m.Close(ctx)

	tomorrow := time.Now().Add(24 * time.Hour)
	id, _ := m.Send(ctx, mailpool.Message{Model: "closed", To: []string{"ada@example.com"}, SendAt: tomorrow})
	if err := m.Cancel(ctx, id); err != nil {
		log.Fatal(err)
	}
	status, _ := m.Status(ctx, id)
	fmt.Println(status.State)
	// Output: cancelled
}

func ExampleOnResult() {
	ctx := context.Background()
	m, inbox := openExample(mailpool.OnResult(func(status mailpool.Status) {
		fmt.Println(status.Model, status.State, status.Error)
	}))
	defer inbox.Close()
	defer m.Close(ctx)

	if _, err := m.SendFixed(ctx, "closed", "bad@example.com"); err != nil {
		log.Fatal(err)
	}
	// Output: closed failed 550 5.1.1 no such user
}

func ExampleSendTemplateEmail() {
	m, inbox := openExample()
	defer inbox.Close()
	mailpool.SetDefault(m) // in a program: mailpool.Init("mailpool.xml")

	fmt.Println(mailpool.SendTemplateEmail("welcome", "ada@example.com", map[string]any{"name": "Ada"}))
	fmt.Println(mailpool.SendTemplateEmail("welcome", "ada@example.com", nil)) // the reason is logged
	fmt.Println(mailpool.Destroy(), inbox.Count())
	// Output:
	// true
	// false
	// <nil> 1
}

// A mistake in a message comes back from the send itself, and nothing is queued.
func ExampleMailer_SendTemplate() {
	ctx := context.Background()
	m, inbox := openExample()
	defer inbox.Close()
	defer m.Close(ctx)

	_, err := m.SendTemplate(ctx, "welcome", "ada@example.com", map[string]any{"name": "Ada"})
	fmt.Println("queued:", err == nil)

	_, err = m.SendTemplate(ctx, "welcome", "ada@example.com", nil)
	fmt.Println("missing param:", errors.Is(err, mailpool.ErrTemplate))

	_, err = m.SendTemplate(ctx, "welcome", "ada", map[string]any{"name": "Ada"})
	fmt.Println("bad address:", errors.Is(err, mailpool.ErrInvalidMessage))
	// Output:
	// queued: true
	// missing param: true
	// bad address: true
}

// A bulk job waits for room in the queue, and then for all its mail to end.
func ExampleMailer_SendWait() {
	ctx := context.Background()
	m, inbox := openExample()
	defer inbox.Close()
	defer m.Close(ctx)

	for _, address := range []string{"ada@example.com", "bob@example.com", "eve@example.com"} {
		if _, err := m.SendWait(ctx, mailpool.Message{Model: "closed", To: []string{address}}); err != nil {
			log.Fatal(err)
		}
	}
	if err := m.Flush(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(inbox.Count(), "sent")
	// Output: 3 sent
}

func ExampleMailer_Render() {
	ctx := context.Background()
	m, inbox := openExample()
	defer inbox.Close()
	defer m.Close(ctx)

	mail, err := m.Render(ctx, mailpool.Message{Model: "closed"})
	if err != nil {
		log.Fatal(err)
	}
	html, text, err := mail.Parts()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(mail.Subject)
	fmt.Println(html)
	fmt.Println(text)
	// Output:
	// Your account is closed
	// <p>Sorry to see you go.</p>
	// Sorry to see you go.
}

func ExampleMailer_List() {
	ctx := context.Background()
	m, inbox := openExample()
	defer inbox.Close()
	defer m.Close(ctx)

	for _, address := range []string{"ada@example.com", "bad@example.com"} {
		if _, err := m.SendFixed(ctx, "closed", address); err != nil {
			log.Fatal(err)
		}
	}
	if err := m.Flush(ctx); err != nil {
		log.Fatal(err)
	}

	page, err := m.List(ctx, mailpool.Query{State: mailpool.StateFailed})
	if err != nil {
		log.Fatal(err)
	}
	for _, status := range page.Messages {
		fmt.Println(status.Recipients[0].Address, status.Error)
	}
	// Output: bad@example.com 550 5.1.1 no such user
}

// Pausing a model gives time to withdraw a campaign that was queued by mistake.
func ExampleMailer_CancelAll() {
	ctx := context.Background()
	m, inbox := openExample()
	defer inbox.Close()
	defer m.Close(ctx)

	if err := m.Pause(ctx, "closed"); err != nil {
		log.Fatal(err)
	}
	for _, address := range []string{"ada@example.com", "bob@example.com"} {
		msg := mailpool.Message{Model: "closed", To: []string{address}, Tags: []string{"spring"}}
		if _, err := m.Send(ctx, msg); err != nil {
			log.Fatal(err)
		}
	}

	result, err := m.CancelAll(ctx, mailpool.Filter{Tag: "spring"})
	if err != nil {
		log.Fatal(err)
	}
	if err := m.Resume(ctx, "closed"); err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Count, "cancelled")
	// Output: 2 cancelled
}

func ExampleMailer_Events() {
	ctx := context.Background()
	m, inbox := openExample()
	defer inbox.Close()
	defer m.Close(ctx)

	cfg := m.Config()
	cfg.Events = true // in a config file: events: true
	if err := m.Reconfigure(ctx, cfg); err != nil {
		log.Fatal(err)
	}
	if _, err := m.SendFixed(ctx, "closed", "ada@example.com"); err != nil {
		log.Fatal(err)
	}
	if err := m.Flush(ctx); err != nil {
		log.Fatal(err)
	}

	// A program would store the cursor that this returns, and pass it to the next call.
	events, _, err := m.Events(ctx, "")
	if err != nil {
		log.Fatal(err)
	}
	for _, event := range events {
		fmt.Println(event.Type)
	}
	// Output: message.sent
}
