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

// Inbox is a built-in inbox, such as that of package mailpooltest.
type Inbox interface {
	// Messages returns what has arrived, oldest first.
	Messages() []inbox.Message
}

const listedArrivals = 100

var errNoArrival = codeNotFound.saying("the inbox holds no such mail")

// received returns the numbers of the inbox's mail, oldest first, and a way to read
// each. An inbox with a folder has earlier runs' mail there, and more than it keeps in memory.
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
		if i, found := slices.BinarySearch(numbers, number); found {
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
	Next     int              `json:"next,omitempty"` // the before of the next page
}

type arrivalSummary struct {
	Seq     int       `json:"seq"`
	At      time.Time `json:"at"`
	To      []string  `json:"to"`
	Cc      []string  `json:"cc"`
	Bcc     []string  `json:"bcc"` // the rest of the envelope
	Subject string    `json:"subject"`
}

func summarize(m inbox.Message) arrivalSummary {
	s := arrivalSummary{
		Seq:     m.Seq,
		At:      m.At,
		Subject: m.Subject,
		To:      []string{},
		Cc:      []string{},
		Bcc:     append([]string{}, m.To...),
	}
	for field, shown := range map[string]*[]string{"To": &s.To, "Cc": &s.Cc} {
		named, _ := address.ParseList(m.Header.Get(field)) // an empty group names nobody
		for _, a := range named {
			*shown = append(*shown, withName(a))
			s.Bcc = slices.DeleteFunc(s.Bcc, func(other string) bool { return strings.EqualFold(other, a.Addr) })
		}
	}
	return s
}

// withName is for reading, and so neither quotes nor encodes the name.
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
		m, unreadable := read(number, false) // as when it has just been removed
		if summary := summarize(m); unreadable == nil && summary.mentions(in.Text) {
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
	m, err := h.readArrival(in.Seq)
	if err != nil {
		return arrival{}, err
	}
	shown := newShownMail(cmp.Or(m.Header.Get("From"), m.From), m.HTML, m.Text)
	for _, file := range m.Attachments {
		shown.attach(file.Filename, file.ContentType, file.CID, file.Content)
	}
	return arrival{summarize(m), shown}, nil
}

// serveArrival gives the part "eml", which is the whole mail, or an attachment by
// its index. Neither has its own type, under which a browser might run it.
func (h *Handler) serveArrival(w http.ResponseWriter, r *http.Request) {
	number, _ := strconv.Atoi(r.PathValue("seq")) // no mail is 0
	m, err := h.readArrival(number)
	content := m.Raw
	if i, notIndex := strconv.Atoi(r.PathValue("part")); notIndex == nil && i >= 0 && i < len(m.Attachments) {
		content = m.Attachments[i].Content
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
