package mailpool_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
)

const attachingModel = `
  - {name: terms, from: shop@example.com, subject: Terms, template: terms.md, content: Fixed}
defaults: {attachments: [terms.pdf, seal.png]}
`

func openAttaching(t *testing.T) *site {
	s := newSite(t, inbox.Options{}, attachingModel)
	s.write("terms.md", "![Seal](cid:seal.png)")
	s.write("terms.pdf", "%PDF")
	s.write("seal.png", "PNG")
	return s.open()
}

func TestEachMailCarriesItsModelsAttachments(t *testing.T) {
	s := openAttaching(t)
	own := []mailpool.Attachment{{Filename: "own.txt", Content: []byte("own")}}
	for _, c := range []struct {
		msg  mailpool.Message
		want string
	}{
		{mailpool.Message{}, "seal.png=PNG<seal.png> terms.pdf=%PDF<>"},
		{mailpool.Message{Fixed: true}, "terms.pdf=%PDF<> seal.png=PNG<>"},
		{mailpool.Message{Content: "Custom", Attachments: own}, "terms.pdf=%PDF<> seal.png=PNG<> own.txt=own<>"},
		{mailpool.Message{Raw: []byte("Subject: Ready\r\n\r\nMade\r\n")}, ""},
	} {
		c.msg.Model = "terms"
		c.msg.To = to("ada@example.com")
		var got []string
		for _, a := range s.deliver(c.msg).Attachments {
			got = append(got, a.Filename+"="+string(a.Content)+"<"+a.CID+">")
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestAModelsAttachmentsCountAgainstTheSizeLimit(t *testing.T) {
	s := newSite(t, inbox.Options{}, attachingModel)
	s.write("terms.md", "Hello")
	s.write("terms.pdf", strings.Repeat("x", 2<<20))
	s.write("seal.png", "PNG")
	own := []mailpool.Attachment{{Filename: "own.txt", Content: make([]byte, 24<<20)}}
	_, err := s.open().Send(s.ctx, mailpool.Message{Model: "terms", To: to("ada@example.com"), Attachments: own})
	if !errors.Is(err, mailpool.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}
