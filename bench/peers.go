package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net/textproto"
	"os"
	"strings"
	"time"

	"github.com/emersion/go-msgauth/dkim"
	"github.com/knadh/smtppool/v2"
	mail "github.com/wneessen/go-mail"
	"gopkg.in/gomail.v2"
)

const quotedPrintable = "quoted-printable"

// renderedMail is a mail as a peer's user renders it. No peer makes a text part out of HTML, so the text comes from
// a second template, which is far less work.
type renderedMail struct {
	to         string
	html, text bytes.Buffer
}

// caller renders each mail into buffers that it keeps, and hands it to send.
func (j job) caller(send func(*renderedMail) error) func(int) error {
	var l renderedMail
	return func(n int) error {
		l.to = recipient(n)
		l.html.Reset()
		l.text.Reset()
		data := params(n)
		err := j.design().html.Execute(&l.html, data)
		if err == nil && j.withText {
			err = j.design().text.Execute(&l.text, data)
		}
		if err != nil {
			return err
		}
		return send(&l)
	}
}

// tlsConfig trusts the sink. It is nil where the sink offers no TLS.
func (j job) tlsConfig() (*tls.Config, error) {
	if !j.server.TLS {
		return nil, nil
	}
	certificate, err := os.ReadFile(j.server.CAFile)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	return &tls.Config{RootCAs: roots, ServerName: loopback}, err
}

// signature signs for the peers that cannot, with the library that mailpool uses.
func (j job) signature(message []byte) (string, error) {
	signer, err := dkim.NewSigner(&dkim.SignOptions{Domain: domain, Selector: selector, Signer: j.key,
		HeaderCanonicalization: dkim.CanonicalizationRelaxed, BodyCanonicalization: dkim.CanonicalizationRelaxed})
	if err != nil {
		return "", err
	}
	_, err = signer.Write(message)
	if err := errors.Join(err, signer.Close()); err != nil {
		return "", err
	}
	return signer.Signature(), nil
}

// dialEach gives each caller a connection of its own, which stays open.
func (j job) dialEach(
	callers int, dial func(*tls.Config) (send func(*renderedMail) error, conn io.Closer, err error),
) (*sender, error) {
	trust, err := j.tlsConfig()
	if err != nil {
		return nil, err
	}
	var conns []io.Closer
	s := &sender{close: func() (err error) {
		for _, conn := range conns {
			err = errors.Join(err, conn.Close())
		}
		return err
	}}
	for range callers {
		send, conn, err := dial(trust)
		if err != nil {
			return nil, errors.Join(err, s.close())
		}
		s.callers = append(s.callers, j.caller(send))
		conns = append(conns, conn)
	}
	return s, nil
}

// openGoMail turns off the NOOP and RSET that go-mail adds to each mail.
func openGoMail(j job, encoding string) (*sender, error) {
	return j.dialEach(connections, func(trust *tls.Config) (func(*renderedMail) error, io.Closer, error) {
		security := mail.WithTLSPolicy(mail.NoTLS)
		if trust != nil {
			security = mail.WithTLSConfig(trust)
		}
		client, err := mail.NewClient(loopback, mail.WithPort(j.port), security, mail.WithoutNoop(), mail.WithoutRset())
		if err != nil {
			return nil, nil, err
		}
		opts := []mail.MsgOption{mail.WithEncoding(mail.Encoding(encoding)), mail.WithNoDefaultUserAgent()}
		if j.signed {
			opts = append(opts, mail.WithDKIM(mail.NewDKIMSigner(domain, selector, j.key)))
		}
		return func(l *renderedMail) error {
			m := mail.NewMsg(opts...)
			if err := errors.Join(m.From(from), m.To(l.to)); err != nil {
				return err
			}
			m.Subject(subject)
			if j.withText {
				m.SetBodyString(mail.TypeTextPlain, l.text.String())
			}
			m.AddAlternativeString(mail.TypeTextHTML, l.html.String())
			if j.withAttachment {
				m.AttachReadSeeker(attachmentName, bytes.NewReader(j.attachment))
			}
			return client.Send(m)
		}, client, client.DialWithContext(context.Background())
	})
}

func openGomail(j job, encoding string) (*sender, error) { return dialGomail(j, encoding, connections) }

// dialGomail reuses one message, and gives the envelope rather than have it parsed from the headers.
func dialGomail(j job, encoding string, callers int) (*sender, error) {
	return j.dialEach(callers, func(trust *tls.Config) (func(*renderedMail) error, io.Closer, error) {
		conn, err := (&gomail.Dialer{Host: loopback, Port: j.port, TLSConfig: trust}).Dial()
		m := gomail.NewMessage(gomail.SetEncoding(gomail.Encoding(encoding)))
		return func(l *renderedMail) error {
			m.Reset()
			m.SetHeader("From", from)
			m.SetHeader("To", l.to)
			m.SetHeader("Subject", subject)
			if j.withText {
				m.AddAlternativeWriter("text/plain", copyOf(l.text.Bytes()))
			}
			m.AddAlternativeWriter("text/html", copyOf(l.html.Bytes()))
			if j.withAttachment {
				m.Attach(attachmentName, gomail.SetCopyFunc(copyOf(j.attachment)))
			}
			if !j.signed {
				return conn.Send(from, []string{l.to}, m)
			}
			var raw bytes.Buffer
			if _, err := m.WriteTo(&raw); err != nil {
				return err
			}
			signature, err := j.signature(raw.Bytes())
			if err != nil {
				return err
			}
			return conn.Send(from, []string{l.to}, bytes.NewBufferString(signature+raw.String()))
		}, conn, err
	})
}

func copyOf(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// openSMTPPool has nothing to tune: smtppool always sends RSET, and quoted-printable.
func openSMTPPool(j job, _ string) (*sender, error) {
	trust, err := j.tlsConfig()
	if err != nil {
		return nil, err
	}
	opts := smtppool.Opt{
		Host:            loopback,
		Port:            j.port,
		MaxConns:        connections,
		IdleTimeout:     timeout,
		PoolWaitTimeout: timeout,
	}
	if trust != nil {
		opts.SSL = smtppool.SSLSTARTTLS
		opts.TLSConfig = trust
	}
	pool, err := smtppool.New(opts)
	if err != nil {
		return nil, err
	}
	var files smtppool.Email
	if j.withAttachment {
		if _, err := files.Attach(bytes.NewReader(j.attachment), attachmentName, "application/pdf"); err != nil {
			return nil, err
		}
	}
	send := func(l *renderedMail) error {
		m := smtppool.Email{
			From:        from,
			To:          []string{l.to},
			Subject:     subject,
			HTML:        l.html.Bytes(),
			Text:        l.text.Bytes(),
			Attachments: files.Attachments,
		}
		if j.signed {
			if err := j.signAhead(&m); err != nil {
				return err
			}
		}
		return pool.Send(m)
	}
	s := &sender{close: func() error {
		pool.Close()
		return nil
	}}
	for range connections {
		s.callers = append(s.callers, j.caller(send))
	}
	return s, nil
}

// signAhead composes the mail once to sign it, since smtppool takes no finished message and will compose it again.
// It sets the headers that would otherwise differ the second time.
func (j job) signAhead(m *smtppool.Email) error {
	m.Headers = textproto.MIMEHeader{"Date": {time.Now().Format(time.RFC1123Z)}, "Message-Id": {"<" + m.To[0] + ">"}}
	raw, err := m.Bytes()
	if err != nil {
		return err
	}
	signature, err := j.signature(raw)
	name, value, _ := strings.Cut(collapse(signature), ": ")
	m.Headers.Set(name, value)
	return err
}
