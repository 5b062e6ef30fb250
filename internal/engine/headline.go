package engine

import "slices"

// Headline is the Overview's answer to whether mail is getting through.
type Headline string

// These headlines are good news, or depend on more than one model. Every other headline is the name of a [Severity].
const (
	headlinePartlyStopped Headline = "partly_stopped"
	headlineFlowing       Headline = "flowing"
	headlineQuiet         Headline = "quiet"
)

// Severity is how much a concern matters.
type Severity string

const (
	severityStopped  Severity = "stopped"
	severityRefusing Severity = "refusing"
	severityPaused   Severity = "paused"
	severityLate     Severity = "late"
	// severityNote is for what is past, or is about single addresses. It never sets the headline.
	severityNote Severity = "note"
)

var worstFirst = []Severity{severityStopped, severityRefusing, severityPaused, severityLate, severityNote}

// Concern is one thing that an operator should know about a model or, if Model is empty, about the store.
// The dashboard has words for each Kind.
type Concern struct {
	Model    string   `json:"model"`
	Kind     string   `json:"kind"`
	Severity Severity `json:"severity"`
}

// headlineOf returns the headline, and the concerns behind it with the worst first.
// Only what is true now can set the headline: what has passed is at most a note.
func headlineOf(models []ModelOverview, storeFailing bool) (Headline, []Concern) {
	concerns := []Concern{}
	if storeFailing {
		concerns = append(concerns, Concern{Kind: "store", Severity: severityStopped})
	}
	flowing := false
	for _, model := range models {
		own := model.concerns()
		stopped := slices.ContainsFunc(own, func(c Concern) bool { return c.Severity == severityStopped })
		if model.SentLately > 0 && !stopped {
			flowing = true
		}
		concerns = append(concerns, own...)
	}
	slices.SortStableFunc(concerns, func(a, b Concern) int {
		return slices.Index(worstFirst, a.Severity) - slices.Index(worstFirst, b.Severity)
	})

	worst := severityNote
	if len(concerns) > 0 {
		worst = concerns[0].Severity
	}
	switch {
	case worst == severityStopped && flowing && !storeFailing:
		return headlinePartlyStopped, concerns
	case worst != severityNote:
		return Headline(worst), concerns
	case flowing:
		return headlineFlowing, concerns
	}
	return headlineQuiet, concerns
}

func (m *ModelOverview) concerns() (found []Concern) {
	add := func(kind string, severity Severity) {
		found = append(found, Concern{Model: m.Name, Kind: kind, Severity: severity})
	}
	switch {
	case m.Orphaned:
		if m.Waiting > 0 {
			add("orphaned", severityStopped)
		}
	case m.Paused != nil:
		add("paused", severityPaused)
	case m.Via == "":
		add("blocked", severityStopped)
	case m.Hold == nil:
	case m.Hold.Stopped:
		add("stuck", severityStopped)
	case m.Hold.Isolated:
		add("deferred", severityNote)
	default:
		add("late", severityLate)
	}
	if m.Paused == nil && m.Via != "" && m.Via != m.Servers[0] {
		add("failover", severityNote)
	}
	if m.Failing {
		add("failures", severityStopped)
	} else if m.Undelivered > 0 && m.LostLately > 0 {
		add("failures", severityNote)
	}
	if m.Full {
		add("full", severityRefusing)
	}
	if len(m.Refused) > 0 {
		add("refusals", severityNote)
	}
	return found
}
