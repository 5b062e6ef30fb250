package delivery_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
)

func TestWindowIsTheMostThatCanBeInDoubt(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		fifthDot := func(s step) bool { return s.Verb == inbox.Dot && s.Mails == 5 }
		hook, release := gated(when(firstTimes(1, fifthDot), action{Accept: true, Then: inbox.HangUp}))
		r, in := openOne(t, inbox.Options{Hook: hook}, s, model{Workers: 1, InDoubt: "stop"})
		ids := r.sendMany(60)
		release()
		unknown := 0
		for _, id := range ids {
			if must(r.Wait(r.ctx, id)).State == mailpool.StateUnknown {
				unknown++
			}
		}
		if unknown < 1 || unknown > max(1, s.Window) || in.Count() != 60-unknown+1 {
			t.Errorf("one lost connection left %d in doubt, and %d arrived", unknown, in.Count())
		}
	})
}

func TestChunkThatIsNotDiscardedHoldsNoCommand(t *testing.T) {
	t.Parallel()
	const forged = "RSET\nMAIL FROM:<x@example.com>\nRCPT TO:<stranger@example.com>\nDATA\nHi\n.\nQUIT\n"
	for name, msg := range map[string]mailpool.Message{
		"body":       {Content: forged},
		"attachment": {Content: "Hi", Attachments: []mailpool.Attachment{{Filename: "a.txt", Content: []byte(forged)}}},
		"forwarded": {
			Content:     "Hi",
			Attachments: []mailpool.Attachment{{Filename: "a.eml", Content: []byte("Subject: a\n\n" + forged)}},
		},
		// In base64, these three bytes are a last line that reads QUIT.
		"base64": {
			Content: "Hi",
			Attachments: []mailpool.Attachment{
				{Filename: "a.bin", Content: append(make([]byte, 57), 0x41, 0x42, 0x13)},
			},
		},
		"folded header": {Content: "Hi", Subject: strings.Repeat("RSET ", 60)},
		"header name":   {Content: "Hi", Headers: map[string]string{"Mail-Followup-To": "list@example.com"}},
	} {
		t.Run(name, func(t *testing.T) {
			var leaked bool // true once the first connection has left a chunk unread
			var obeyed []string
			hook, release := gated(func(s step) action {
				if leaked && s.Conn == 1 && slices.Contains([]string{"RSET", "MAIL", "RCPT", "DATA", "QUIT"}, s.Verb) {
					obeyed = append(obeyed, s.Verb+" "+s.Arg)
				}
				if s.Verb == "BDAT" && !leaked {
					leaked = true
					return action{Reply: "451 4.3.0 not now", LeaveChunk: true, KeepOpen: true}
				}
				return action{}
			})
			// Not listen: a chunk that the inbox is told to leave unread would count as a breach of the protocol.
			in := must(inbox.Start(inbox.Options{Hook: hook}))
			defer in.Close()
			r := open(t, []server{pointAt(in, server{Window: 8, MessagesPerConnection: 1})}, []model{{Workers: 1}})
			msg.Model, msg.To = "mail", users(1)
			id := must(r.Send(r.ctx, msg))
			release()
			r.await(id, mailpool.StateSent)
			in.Close()
			// The client's own QUIT may come before it has seen the server's confusion.
			if len(obeyed) > 1 || len(obeyed) == 1 && obeyed[0] != "QUIT " {
				t.Errorf("the server took content for %q", obeyed)
			}
			got := in.Messages()
			if len(got) != 1 || !slices.Equal(got[0].To, users(1)) {
				t.Fatalf("%d mails arrived", len(got))
			}
			if leaked && bytes.Contains(got[0].Raw, []byte("\nQUIT")) {
				t.Errorf("this went as a chunk:\n%s", got[0].Raw)
			}
		})
	}
}

func TestChunkThatIsNotDiscardedMisleadsAboutNoNeighbour(t *testing.T) {
	t.Parallel()
	for _, keepOpen := range []bool{false, true} {
		chunkForUser2 := func(s step) bool { return s.Verb == "BDAT" && slices.Contains(s.To, user(2)) }
		hook, release := gated(when(chunkForUser2, action{Reply: "554 5.7.1 no", LeaveChunk: true, KeepOpen: keepOpen}))
		in := must(inbox.Start(inbox.Options{Hook: hook}))
		defer in.Close()
		r := open(t, []server{pointAt(in, server{Window: 8})}, []model{{Workers: 1}})
		ids := r.sendMany(20)
		release()
		check(r.Close(r.ctx))
		in.Close()
		copies := map[string]int{}
		for _, mail := range in.Messages() {
			copies[mail.To[0]]++
			if len(mail.To) != 1 || mail.HTML != "For "+mail.To[0] {
				t.Errorf("%v got %q", mail.To, mail.HTML)
			}
		}
		for i, id := range ids {
			status, n := must(r.Status(r.ctx, id)), copies[user(i)]
			sent := status.State == mailpool.StateSent
			wantSent := i != 2
			if sent != wantSent || sent != (n > 0) || n > 1 && !status.MaybeDuplicate {
				t.Errorf("%s has %d copies: %+v", user(i), n, status)
			}
		}
	}
}
