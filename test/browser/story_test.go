package browser

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// report records what came back about a message, a second apart.
// Each report is a kind and an address, such as "soft ada@example.com".
func (s *service) report(id string, reports ...string) {
	options := store.Options{Ready: func(string) {}, Logger: slog.New(slog.DiscardHandler), Brief: true}
	shared := must(store.Open(s.t.Context(), s.setup.store, options))
	defer shared.Close()
	// The reports are dated before the server's acceptance, as real ones can be. The page must still list them last.
	at := time.Now().Add(-time.Minute)
	for _, report := range reports {
		at = at.Add(time.Second)
		kind, address, _ := strings.Cut(report, " ")
		must(shared.AddReports(s.t.Context(), store.Report{
			Keys:     []string{id + report},
			Message:  id,
			Feedback: &queue.Feedback{At: at, Address: address, Kind: kind, Reason: "said the provider"},
		}))
	}
}

// texts is a condition that the elements which a selector finds have just these texts, in this order.
func texts(selector string, want ...string) string {
	const condition = `[...document.querySelectorAll(%q)].map((element) => element.innerText).join("|") === %q`
	return fmt.Sprintf(condition, selector, strings.Join(want, "|"))
}

func TestTheStoryIsInOrder(t *testing.T) {
	t.Parallel()
	s := startKeeping(t, nil)
	id := s.outcome(s.send(invoice("ada@example.com, bob@example.com, cy@example.com"))).ID
	s.report(id,
		"soft bob@example.com", "delivered bob@example.com",
		"delivered ada@example.com", "hard ada@example.com")
	b := s.signIn(supportToken, "en", 1280)
	b.open("messages?id=" + id)
	b.until(texts(".timeline .spread > span",
		"Queued",
		"Tried on main",
		"Accepted by the server",
		"Bounced or delayed for bob@example.com",
		"Delivered to bob@example.com",
		"Delivered to ada@example.com",
		"Bounced: ada@example.com does not exist"))
	b.see(".timeline li:last-child", "said the provider")
	b.until(texts(".recipients .badge", "Bounced", "Delivered", "Sent"))
}

func TestTheListSaysWhetherMailArrived(t *testing.T) {
	t.Parallel()
	const ada, both = "ada@example.com", "ada@example.com, bob@example.com"
	s := startKeeping(t, nil)
	b := s.signIn(supportToken, "en", 1280)
	var conditions []string
	for _, test := range []struct {
		to      string
		reports []string
		want    []string // the badge, and then the marks
	}{
		{ada, nil, []string{"Sent"}},
		{ada, []string{"delivered " + ada}, []string{"Delivered"}},
		{ada, []string{"soft " + ada, "delivered " + ada}, []string{"Delivered"}},
		{ada, []string{"delivered " + ada, "soft " + ada}, []string{"Bounced or delayed"}},
		{ada, []string{"delivered " + ada, "hard " + ada}, []string{"Bounced"}},
		{ada, []string{"delivered " + ada, "complaint " + ada}, []string{"Complained"}},
		{both, []string{"delivered " + ada}, []string{"Sent", "1 of 2 delivered"}},
		{both, []string{"delivered " + ada, "hard bob@example.com"}, []string{"1 of 2 bounced"}},
		{both, []string{"complaint " + ada, "hard bob@example.com"}, []string{"1 of 2 bounced", "Complained"}},
		{ada + ", " + gone, []string{"delivered " + ada}, []string{"Partly sent", "1 of 2 delivered"}},
	} {
		id := s.outcome(s.send(invoice(test.to))).ID
		s.report(id, test.reports...)
		conditions = append(conditions, texts("[data-key='"+id+"'] :is(.badge, .mark)", test.want...))
	}
	for _, condition := range conditions {
		b.until(condition)
	}
}
