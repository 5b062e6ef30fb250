package engine

import (
	"strings"
	"testing"

	"github.com/mailpool/mailpool/internal/deliver/dispatch"
)

func TestTheHeadlineSaysWhatIsTrueNow(t *testing.T) {
	type model = ModelOverview
	refused := map[string]int{"queue_full": 3}
	for name, c := range map[string]struct {
		models   []model
		headline Headline
		kinds    string
	}{
		"nothing to do":     {[]model{{Via: "main"}}, "quiet", ""},
		"one bad address":   {[]model{{Via: "main", Undelivered: 1, LostLately: 1}}, "quiet", "failures"},
		"one full mailbox":  {[]model{{Via: "main", Hold: &Hold{Isolated: true}}}, "quiet", "deferred"},
		"every mail fails":  {[]model{{Via: "main", Failing: true, SentLately: 9}}, "stopped", "failures"},
		"a full queue":      {[]model{{Via: "main", Full: true, Refused: refused}}, "refusing", "full refusals"},
		"a drained queue":   {[]model{{Via: "main", SentLately: 2, Refused: refused}}, "flowing", "refusals"},
		"a fail-over":       {[]model{{Via: "backup", SentLately: 1}}, "flowing", "failover"},
		"no server":         {[]model{{SentLately: 1}}, "stopped", "blocked"},
		"a silent server":   {[]model{{Via: "main", Hold: &Hold{Stopped: true}}}, "stopped", "stuck"},
		"a slow queue":      {[]model{{Via: "main", Hold: &Hold{}}}, "late", "late"},
		"a removed model":   {[]model{{Orphaned: true, Waiting: 1}}, "stopped", "orphaned"},
		"one model of two":  {[]model{{Via: "main", SentLately: 1}, {}}, "partly_stopped", "blocked"},
		"a pause":           {[]model{{Paused: &dispatch.Pause{}}}, "paused", "paused"},
		"the worst of them": {[]model{{Paused: &dispatch.Pause{}}, {}}, "stopped", "blocked paused"},
	} {
		for i := range c.models {
			c.models[i].Servers = []string{"main", "backup"}
		}
		headline, concerns := headlineOf(c.models, false)
		var kinds []string
		for _, concern := range concerns {
			kinds = append(kinds, concern.Kind)
		}
		if headline != c.headline || strings.Join(kinds, " ") != c.kinds {
			t.Errorf("%s: got %s with %v, want %s with [%s]", name, headline, kinds, c.headline, c.kinds)
		}
	}
}

func TestAFailingStoreStopsEveryModel(t *testing.T) {
	sentJustNow := ModelOverview{Via: "main", Servers: []string{"main"}, SentLately: 1}
	headline, concerns := headlineOf([]ModelOverview{sentJustNow}, true)
	if headline != "stopped" || len(concerns) != 1 || concerns[0].Kind != "store" {
		t.Errorf("got %s with %v", headline, concerns)
	}
}
