package httpapi

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/mime/address"
)

// Inbox is an inbox whose mail [WithInbox] shows. The Inbox of package
// [github.com/mailpool/mailpool/mailpooltest] is one.
type Inbox interface {
	// Messages returns what has arrived, oldest first.
	Messages() []inbox.Message
}

const listedArrivals = 100

var errNoArrival = codeNotFound.saying("the inbox holds no such mail")

// received returns the sequence numbers of the inbox's mail, oldest first, and a function that reads one mail.
// An inbox that saves to a folder is read from there, since that also has earlier runs' mail, and more than memory has.
func (h *Handler) received() (numbers []int, read func(number int, whole bool) (inbox.Message, error), err error) {
	if saving, ok := h.inbox.(*inbox.Inbox); ok && saving.Folder() != nil {
		numbers, err = saving.Folder().Numbers()
		return numbers, saving.Folder().Reader(), err
	}
	messages := h.inbox.Messages()
	for _, m := range messages {
		numbers = append(numbers, m.Seq)
	}
	return numbers, func(number int, _ bool) (inbox.Message, error) {
		i, found := slices.BinarySearch(numbers, number)
		if found {
			return messages[i], nil
		}
		return inbox.Message{}, fs.ErrNotExist
	}, nil
}

func (h *Handler) readArrival(number int) (m inbox.Message, _ error) {
	_, read, err := h.received()
	if err == nil {
		m, err = read(number, true)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return m, errNoArrival
	}
	return m, err
}

type arrivalsParams struct {
	Text   string `query:"q"`
	Before int    `query:"before"`
}

type arrivalList struct {
	Total    int              `json:"total"`
	Messages []arrivalSummary `json:"messages"`       // newest first
	Next     int              `json:"next,omitempty"` // the value of before that gives the next page
}

type arrivalSummary struct {
	Seq     int       `json:"seq"`
	At      time.Time `json:"at"`
	To      []string  `json:"to"`
	Cc      []string  `json:"cc"`
	Bcc     []string  `json:"bcc"` // the rest of the envelope
	Subject string    `json:"subject"`
}

func summarize(mail inbox.Message) arrivalSummary {
	summary := arrivalSummary{
		Seq:     mail.Seq,
		At:      mail.At,
		Subject: mail.Subject,
		To:      []string{},
		Cc:      []string{},
		Bcc:     append([]string{}, mail.To...),
	}
	for field, shown := range map[string]*[]string{"To": &summary.To, "Cc": &summary.Cc} {
		named, _ := address.ParseList(mail.Header.Get(field)) // an empty group names nobody
		for _, mailbox := range named {
			*shown = append(*shown, withName(mailbox))
			isNamed := func(other string) bool { return strings.EqualFold(other, mailbox.Addr) }
			summary.Bcc = slices.DeleteFunc(summary.Bcc, isNamed)
		}
	}
	return summary
}

// withName formats an address for a person to read, so it neither quotes nor encodes the name.
func withName(a address.Address) string {
	if a.Name == "" {
		return a.Addr
	}
	name, err := new(mime.WordDecoder).DecodeHeader(a.Name)
	if err != nil {
		name = a.Name
	}
	return name + " <" + a.Addr + ">"
}

func (s arrivalSummary) mentions(text string) bool {
	has := func(all, part string) bool { return strings.Contains(strings.ToLower(all), strings.ToLower(part)) }
	return has(s.Subject, text) ||
		has(strings.Join(slices.Concat(s.To, s.Cc, s.Bcc), " "), cmp.Or(address.Pick(text), text))
}

func (h *Handler) arrivals(ctx context.Context, _ call, in *arrivalsParams) (arrivalList, error) {
	numbers, read, err := h.received()
	list := arrivalList{Total: len(numbers), Messages: []arrivalSummary{}}
	for _, number := range slices.Backward(numbers) {
		if in.Before > 0 && number >= in.Before {
			continue
		}
		m, readErr := read(number, false) // it fails if the mail has just been removed
		summary := summarize(m)
		if readErr == nil && summary.mentions(in.Text) {
			if len(list.Messages) == listedArrivals {
				list.Next = list.Messages[listedArrivals-1].Seq
				break
			}
			list.Messages = append(list.Messages, summary)
		} else if ctx.Err() != nil {
			return list, ctx.Err()
		}
	}
	return list, err
}

type arrivalParams struct {
	Seq int `path:"seq"`
}

type arrival struct {
	arrivalSummary
	shownMail
}

func (h *Handler) arrival(_ context.Context, _ call, in *arrivalParams) (arrival, error) {
	mail, err := h.readArrival(in.Seq)
	if err != nil {
		return arrival{}, err
	}
	shown := newShownMail(cmp.Or(mail.Header.Get("From"), mail.From), mail.HTML, mail.Text)
	for _, file := range mail.Attachments {
		shown.attach(file.Filename, file.ContentType, file.CID, file.Content)
	}
	return arrival{summarize(mail), shown}, nil
}

// serveArrival serves a part of an inbox's mail: "eml" for the whole mail, or an attachment's index.
// Both go out as application/octet-stream, since a browser might run a file that had its own type.
func (h *Handler) serveArrival(w http.ResponseWriter, r *http.Request) {
	number, _ := strconv.Atoi(r.PathValue("seq")) // an error gives 0, which no mail has
	mail, err := h.readArrival(number)
	content := mail.Raw
	index, parseErr := strconv.Atoi(r.PathValue("part"))
	if parseErr == nil && index >= 0 && index < len(mail.Attachments) {
		content = mail.Attachments[index].Content
	} else if err == nil && r.PathValue("part") != "eml" {
		err = errNoArrival
	}
	if err != nil {
		h.problemFor(err).write(w)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	_, _ = w.Write(content)
}
