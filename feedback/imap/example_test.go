package imap_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"strings"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapserver"
	"github.com/emersion/go-imap/v2/imapserver/imapmemserver"

	"github.com/mailpool/mailpool"
	_ "github.com/mailpool/mailpool/feedback/imap"
	"github.com/mailpool/mailpool/internal/inbox"
)

// A server accepts a mail, and later bounces it. The mailer finds the bounce in its
// mailbox, and notes it in the message's status.
func Example() {
	smtpServer, err := inbox.Start(inbox.Options{}) // stands in for your provider
	if err != nil {
		log.Fatal(err)
	}
	defer smtpServer.Close()
	mailbox := startMailbox() // and this for the mailbox of bounces@example.com
	defer mailbox.server.Close()

	m, err := mailpool.New(mailpool.Config{
		Servers: []mailpool.ServerConfig{{Name: "main", Host: "127.0.0.1", Port: smtpServer.Port(), Security: "none"}},
		Models:  []mailpool.ModelConfig{{Name: "order", From: "shop@example.com", EnvelopeFrom: "bounces@example.com"}},
		Feedback: []mailpool.MailboxConfig{{
			Name:     "bounces",
			IMAP:     mailbox.address, // in a program: "imap.example.com:993", with no Security
			Security: "none",
			Username: "bounces@example.com",
			Password: "secret",
		}},
	})
	if err != nil {
		log.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	defer m.Close(ctx)

	id, err := m.SendContent(ctx, "order", "ada@example.com", "Your order has shipped.")
	if err != nil {
		log.Fatal(err)
	}
	status, err := m.Wait(ctx, id)
	if err != nil {
		log.Fatal(err)
	}
	mailbox.receiveBounce(status.MessageID, "ada@example.com")

	// A bounce can take days. A program would learn of it from Mailer.Events or a webhook.
	for len(status.Feedback) == 0 && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
		status, err = m.Status(ctx, id)
		if err != nil {
			log.Fatal(err)
		}
	}
	for _, report := range status.Feedback {
		fmt.Println(report.Address, report.Kind, report.Status)
	}
	// Output: ada@example.com hard 5.1.1
}

// localMailbox is an IMAP server in memory, with one user.
type localMailbox struct {
	address string
	server  *imapserver.Server
	user    *imapmemserver.User
}

func startMailbox() localMailbox {
	user := imapmemserver.NewUser("bounces@example.com", "secret")
	if err := user.Create("INBOX", nil); err != nil {
		log.Fatal(err)
	}
	users := imapmemserver.New()
	users.AddUser(user)
	server := imapserver.New(&imapserver.Options{
		InsecureAuth: true,
		NewSession: func(*imapserver.Conn) (imapserver.Session, *imapserver.GreetingData, error) {
			return pollingSession{users.NewSession()}, nil, nil
		},
	})
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go func() { _ = server.Serve(listener) }() // it returns when the server is closed
	return localMailbox{address: listener.Addr().String(), server: server, user: user}
}

// pollingSession announces, during IDLE, a message that arrived just before that began. The library's own does not.
type pollingSession struct{ imapserver.Session }

func (s pollingSession) Idle(updates *imapserver.UpdateWriter, stop <-chan struct{}) error {
	for {
		if err := s.Poll(updates, true); err != nil {
			return err
		}
		select {
		case <-stop:
			return nil
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// receiveBounce puts a delivery report (RFC 3464) in the mailbox.
func (m localMailbox) receiveBounce(messageID, recipient string) {
	report := strings.Join([]string{
		"From: MAILER-DAEMON@example.com",
		"Content-Type: multipart/report; report-type=delivery-status; boundary=b",
		"",
		"--b",
		"Content-Type: message/delivery-status",
		"",
		"Final-Recipient: rfc822; " + recipient,
		"Action: failed",
		"Status: 5.1.1",
		"--b",
		"Content-Type: text/rfc822-headers",
		"",
		"Message-ID: " + messageID,
		"--b--",
		"",
	}, "\r\n")
	if _, err := m.user.Append("INBOX", strings.NewReader(report), &imap.AppendOptions{}); err != nil {
		log.Fatal(err)
	}
}
