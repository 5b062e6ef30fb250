package storetest

import (
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// elaborate fills every field that a new entry can have, with text that is
// hard to store.
func elaborate(entry *store.Entry) {
	entry.Key, entry.Fingerprint = `order'); -- "1042" \ 订单`, -1<<63+1
	entry.Subject = "欢迎 <&> 🎉"
	entry.To = `"王, 小明" <w@example.com>`
	entry.Cc = "用户@example.com"
	to("w@example.com", "用户@example.com", "Hidden@example.com")(entry)
	entry.ExpiresAt = time.Date(2999, 1, 2, 3, 4, 5, 6000, time.UTC)
	entry.SendAt = time.Date(2020, 1, 1, 9, 0, 0, 0, time.FixedZone("", 8*3600))
	entry.Mail = &store.Mail{
		From: "Shop <shop@example.com>", ReplyTo: "help@example.com", EnvelopeFrom: "bounce@example.com",
		Headers:     []store.Header{{Name: "X-Team", Value: "商店"}, {Name: "X-Empty"}},
		ContentType: "text/html", Body: "<p>a\x00b\r\n.\n \u2028</p>", Text: "a\x00b", AutoText: true, InlineCSS: true,
		Attachments: []store.Attachment{
			{Filename: "账单.pdf", ContentType: "application/pdf", Content: store.NewBlob([]byte("%PDF\x00\xff\xfe"))},
			{Filename: "empty.txt"},
			{ContentType: "image/png", CID: "logo", Content: store.NewBlob([]byte("%PDF\x00\xff\xfe"))},
		},
		Trace: "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01",
	}
}

// tried fills every field that an attempt can change.
func tried(entry *store.Entry) {
	entry.Attempts = 2
	entry.MaybeDuplicate = true
	entry.Server = "main"
	entry.Error = "451 稍后再试"
	entry.Recipients[0].Code, entry.Recipients[0].Reply, entry.Recipients[0].Attempts = 451, "4.7.1 稍后再试", 1
	entry.Composing, entry.Crashes = true, 2
	entry.Routing = &store.Routing{
		Barred:       []int{1},
		StandIns:     map[int]string{0: "qa@example.com"},
		Redirected:   []int{0},
		UnfitServers: []string{"main"},
	}
	entry.History = []queue.Attempt{
		{At: now(), Server: "backup", Reply: "timed out"},
		{At: now(), Server: "main", Code: 451, Reply: "later"},
	}
}

func keepsEveryField(s *subject) {
	want := s.add(elaborate)
	s.holds(want)
	e := s.claim()
	s.same("the claimed entry", e, want)
	tried(s.move(e, queue.Sending))
	s.holds(s.move(e, queue.Partial))
}

func sharesNoMemory(s *subject) {
	want := s.add()
	s.get(want.ID).Recipients[0].Address = "changed@example.com"
	entry := s.claim()
	entry.Server, entry.Recipients[0].Reply = "changed", "changed"
	s.holds(want)

	tried(entry)
	want = withoutMail(s.move(entry, queue.Sending))
	entry.Recipients[0].Reply, entry.History[0].Reply = "changed again", "changed again"
	s.same("the stored entry", s.get(entry.ID), want)
}

func keys(s *subject) {
	first := s.add(keyed("k", 1))
	repeats := func(limits store.Limits) {
		s.Helper()
		id, err := s.tryAdd(newEntry(keyed("k", 1)), limits)
		s.must(err)
		s.same("the id for a repeated key", id, first.ID)
		s.refuses(store.ErrKeyConflict, limits, keyed("k", 2))
		s.finds(query{Model: model}, first)
	}
	repeats(store.Limits{})
	repeats(store.Limits{Entries: 1}) // the key is looked at before the limits
	s.move(first, queue.Cancelled)
	repeats(store.Limits{})

	s.add(keyed("k", 2), inOtherModel)
	s.add(keyed("K", 2))
	s.add(keyed("", 1))
	s.add(keyed("", 1))

	found, err := s.store.WithKeys(s.Context(), model, []string{"k", "", "unused"})
	s.must(err)
	s.same("the entries with some keys", ids(found), []string{first.ID})
}

func rivalKeys(s *subject) {
	got, errs := make([]string, 8), make([]error, 8)
	together(len(got), func(i int) { got[i], errs[i] = s.tryAdd(newEntry(keyed("k", 1)), store.Limits{}) })
	s.must(errors.Join(errs...))
	for _, id := range got {
		s.same("the stored entries", ids(s.find(query{})), []string{id})
	}
}

// fill adds until the store is full, which should be after room entries.
func (s *subject) fill(room int, limits store.Limits, edits ...func(*store.Entry)) (added []*store.Entry) {
	s.Helper()
	s.eventually("ErrFull", func() bool {
		entry := newEntry(edits...)
		_, err := s.tryAdd(entry, limits)
		if errors.Is(err, store.ErrFull) {
			s.finds(query{ID: entry.ID})
			return true
		}
		s.must(err)
		added = append(added, s.withRevision(entry))
		if len(added) > room && !s.config.ApproximateBounds {
			s.Fatalf("more than %d entries were accepted within %+v", room, limits)
		}
		return false
	})
	if len(added) < room {
		s.Fatalf("%d entries were accepted within %+v, want %d", len(added), limits, room)
	}
	return added
}

// hasRoom checks that an entry is accepted once others have made way.
func (s *subject) hasRoom(limits store.Limits, edits ...func(*store.Entry)) {
	s.Helper()
	s.eventually("room", func() bool {
		_, err := s.tryAdd(newEntry(edits...), limits)
		if errors.Is(err, store.ErrFull) && s.config.ApproximateBounds {
			return false
		}
		s.must(err)
		return true
	})
}

func entryBound(s *subject) {
	limits := store.Limits{Entries: 3}
	s.add(func(e *store.Entry) { e.DueAt = e.DueAt.Add(time.Hour) })
	added := s.fill(2, limits)
	s.addWithin(limits, inOtherModel)

	e := s.move(s.claim(), queue.Sending)
	s.refuses(store.ErrFull, limits, keyed("k", 1))
	s.move(e, queue.Failed)
	for range len(added) - 2 {
		s.move(s.claim(), queue.Sent)
	}
	s.hasRoom(limits, keyed("k", 2)) // the refusal did not take the key
}

func rivalsForRoom(s *subject) {
	var accepted atomic.Int64
	together(24, func(int) {
		if _, err := s.tryAdd(newEntry(), store.Limits{Entries: 5}); err == nil {
			accepted.Add(1)
		} else if !errors.Is(err, store.ErrFull) {
			s.Error(err)
		}
	})
	n := int(accepted.Load())
	if n < 5 || n > 5 && !s.config.ApproximateBounds {
		s.Fatalf("%d entries were accepted where there is room for 5", n)
	}
	s.same("the number stored", len(s.find(query{})), n)
}

func byteBound(s *subject) {
	limits := store.Limits{Bytes: 35_000}
	large := func(e *store.Entry) { // 10,000 bytes, which share nothing
		e.Mail.Body, e.Mail.Text = strings.Repeat("b", 3000), strings.Repeat("t", 3000)
		attaching(e.ID + strings.Repeat("a", 4000-len(e.ID)))(e)
	}
	added := s.fill(3, limits, large)
	for _, e := range added[2:] {
		s.move(e, queue.Failed) // its content is kept, but no longer counts
	}
	s.hasRoom(limits, large)

	s.addWithin(store.Limits{Bytes: 100}, large, inOtherModel) // any one mail fits an empty queue
}

func sharedAttachment(s *subject) {
	content := strings.Repeat("\x00\xff", 50_000)
	var added []*store.Entry
	for range 5 {
		added = append(added, s.addWithin(store.Limits{Bytes: 150_000}, attaching(content), briefly))
	}
	last := added[4]
	for _, e := range added[:4] {
		s.move(e, queue.Sent)
	}
	s.sweep()
	s.holds(last)
	s.move(last, queue.Sent)
	s.sweep()
	s.holds(s.add(attaching(content)))
}

func perRecipient(s *subject) {
	limits := store.Limits{PerRecipient: queue.Rate{Count: 2, Per: time.Hour}}
	first := s.addWithin(limits, to("éva@example.com", "ÉVA@example.com"), keyed("k", 1), briefly) // counts once
	// A repeat does not count at all.
	_, err := s.tryAdd(newEntry(to("éva@example.com"), keyed("k", 1)), limits)
	s.must(err)
	s.move(first, queue.Sent)
	s.sweep() // the window outlasts the entry
	s.addWithin(limits, to("Éva@Example.com"))
	s.refuses(store.ErrRateLimited, limits, to("éva@example.com"))
	s.refuses(store.ErrRateLimited, limits, to("bob@example.com", "éva@example.com", "zoe@example.com"))

	s.addWithin(limits, to("bob@example.com", "zoe@example.com"))
	s.addWithin(limits, to("bob@example.com", "zoe@example.com"))
	s.addWithin(limits, to("éva@example.com"), inOtherModel)
}

func perRecipientSlides(s *subject) {
	limits := store.Limits{PerRecipient: queue.Rate{Count: 1, Per: soon}}
	start := now()
	s.addWithin(limits)
	s.eventually("the window to slide", func() bool {
		s.sweep()
		_, err := s.tryAdd(newEntry(), limits)
		if !errors.Is(err, store.ErrRateLimited) {
			s.must(err)
		}
		return err == nil
	})
	waited := time.Since(start)
	if waited < soon {
		s.Fatalf("a second entry was accepted after %v, within %v", waited, limits.PerRecipient)
	}
}
