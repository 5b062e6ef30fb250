package cluster

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/access"
	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/engine/content"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
)

func TestEveryNodeTakesUpAVersionWhole(t *testing.T) {
	t.Parallel()
	c := newCluster(t, pgtest.URL(t), inbox.Options{})
	nodes := c.start("a", "b", "c")
	author, err := mailpool.Open(c.writeConfig("author", model), mailpool.EnqueueOnly())
	c.must(err)
	defer author.Close(t.Context())

	for base := range 3 {
		text := fmt.Sprint("Version ", base+1)
		workspace, err := (*engine.Engine)(author).Workspace(t.Context(), access.Caller{Rights: access.Edit}, nil)
		c.must(err)
		changes := content.Changes{"model:" + model + ":subject": &text, "model:" + model + ":content": &text}
		_, err = workspace.Publish(t.Context(), content.Proposal{Changes: changes, Base: base})
		c.must(err)
		deadline := time.Now().Add(timeout)
		for behind := true; behind; {
			c.sendEach(1, nodes...)
			behind = false
			for _, id := range c.accepted[len(c.accepted)-len(nodes):] {
				status, err := author.Wait(t.Context(), id)
				c.must(err)
				behind = behind || status.Subject != text
			}
			if time.Now().After(deadline) {
				t.Fatalf("a node never took up %s", text)
			}
		}
	}
	c.wantEachSentOnce()
	for _, mail := range c.inbox.Messages() {
		if !strings.Contains(mail.HTML, strings.Replace(mail.Subject, "Order", "Thanks", 1)) {
			t.Errorf("%q came with %q", mail.Subject, mail.HTML)
		}
	}
}
