package slot

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/mime/wire"
)

const (
	maxText = 500
	// longestWait keeps one strange Retry-After from stopping a server for good.
	longestWait = 24 * time.Hour
)

// An Answer is what an API said to a request, as far as its transport understood.
type Answer struct {
	Meaning Meaning
	// Name is the API's own for the error, and Text its words, or else what happened instead.
	Name, Text, Hint string
	ProviderID       string
	// Err is set if there was no answer.
	Err error
}

// A Meaning is what an answer says of a message.
type Meaning int

// ByStatus leaves it to the HTTP status.
const (
	ByStatus Meaning = iota
	Accepted
	Throttled
	LoginRefused
	AccountRefused
	CannotCarry
	Refused

	deferred
	away
	misdirected
	inDoubt
)

func meaningOf(status int, asksToWait bool) Meaning {
	const bandwidthExceeded = 509
	switch {
	case status == http.StatusTooManyRequests, status == bandwidthExceeded,
		status == http.StatusServiceUnavailable && asksToWait:
		return Throttled
	case status == http.StatusServiceUnavailable:
		return away
	case status == http.StatusUnauthorized:
		return LoginRefused
	case status == http.StatusForbidden, status == http.StatusPaymentRequired:
		return AccountRefused
	case status == http.StatusRequestEntityTooLarge:
		return CannotCarry
	case status == http.StatusRequestTimeout, status == http.StatusConflict, status == http.StatusLocked:
		return deferred
	case status/100 == 3, status == http.StatusNotFound, status == http.StatusMethodNotAllowed,
		status == http.StatusProxyAuthRequired:
		return misdirected
	case status/100 == 4:
		return Refused
	}
	return inDoubt // any other failure, or a success that is not the API's, may come after the deed
}

// effects give each meaning the code that SMTP has for it, which is what a status shows.
var effects = map[Meaning]struct {
	transport.Verdict
	health transport.Health // empty if the slot can go on
}{
	Accepted:       {Verdict: transport.Verdict{Outcome: transport.Accepted, Scope: transport.Message, Code: 250}},
	Throttled:      {Verdict: transport.Verdict{Scope: transport.Account, Code: 454}},
	AccountRefused: {Verdict: transport.Verdict{Outcome: transport.Refused, Scope: transport.Account, Code: 554}},
	CannotCarry:    {Verdict: transport.Verdict{Outcome: transport.Refused, Scope: transport.Capability, Code: 552}},
	Refused:        {Verdict: transport.Verdict{Outcome: transport.Refused, Scope: transport.Message, Code: 554}},
	deferred:       {Verdict: transport.Verdict{Scope: transport.Message, Code: 451}},
	LoginRefused:   {transport.Verdict{Code: 454}, transport.LoginRefused},
	away:           {transport.Verdict{}, transport.Down},
	misdirected:    {transport.Verdict{}, transport.Misconfigured},
	inDoubt:        {transport.Verdict{Outcome: transport.InDoubt, Scope: transport.Message}, transport.Down},
}

// judge fills in the verdicts, and returns why the slot cannot go on.
func (s *Slot) judge(d *transport.Delivery, a Answer) error {
	switch {
	case a.Meaning != ByStatus:
	case s.status != 0:
		a.Meaning = meaningOf(s.status, s.retryAfter != "")
	case s.unsent.Load() > 0:
		a.Meaning = away
	default:
		a.Meaning = inDoubt
	}
	effect := effects[a.Meaning]
	v := effect.Verdict
	v.Text, v.Hint, v.ProviderID, v.Wait = s.describe(a), a.Hint, a.ProviderID, waitFor(s.retryAfter, time.Now())
	if s.status == 0 {
		v.Code = 0
	}
	d.Verdicts = slices.Repeat([]transport.Verdict{v}, len(d.To))
	if a.Meaning == Refused {
		blameRecipients(d, a)
	}
	if known, ok := errors.AsType[*transport.Error](a.Err); ok {
		effect.health = known.Health
	}
	if effect.health == "" {
		return nil
	}
	v.Code = 0
	return &transport.Error{Health: effect.health, Err: errors.New(v.String())}
}

func (s *Slot) describe(a Answer) string {
	text := a.Text
	if a.Err != nil {
		text = cmp.Or(text, a.Err.Error())
	}
	if s.status != 0 {
		name := cmp.Or(a.Name, http.StatusText(s.status))
		text = strings.TrimSuffix(fmt.Sprintf("HTTP %d %s: %s", s.status, name, text), ": ")
	}
	return wire.OneLine(strings.ToValidUTF8(text[:min(len(text), maxText)], ""))
}

var addressInText = regexp.MustCompile(`[^\s<>"'(),;:\[\]]+@[\w.-]*\w`)

// Names reports whether an API's words name an address.
func Names(text, addr string) bool {
	isAddr := func(named string) bool { return strings.EqualFold(named, addr) }
	return slices.ContainsFunc(addressInText.FindAllString(text, -1), isAddr)
}

// blameRecipients spares the others, where a whole request was refused for the sake of some.
func blameRecipients(d *transport.Delivery, a Answer) {
	named := func(to string) bool { return Names(a.Text, to) }
	some := slices.ContainsFunc(d.To, named)
	for i, to := range d.To {
		switch v := &d.Verdicts[i]; {
		case !some:
			v.Pattern = cmp.Or(a.Name, "refused")
		case named(to):
			v.Scope = transport.Recipient
		default:
			*v = transport.Verdict{Text: "another recipient was refused, and with it the request"}
		}
	}
}

// waitFor reads a Retry-After, which is seconds or a date (RFC 9110 §10.2.3).
func waitFor(value string, now time.Time) (wait time.Duration) {
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(value); err == nil {
		wait = at.Sub(now)
	}
	return min(max(wait, 0), longestWait)
}
