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
	// Name is the API's name for the error. Text is the API's description of it, or else says what happened instead of
	// an answer. Hint is the likely cure.
	Name, Text, Hint string
	ProviderID       string
	// Err is set if there was no answer.
	Err error
}

// A Meaning is what an answer says of a message.
type Meaning int

// The meanings. ByStatus, the zero value, means that the HTTP status decides.
const (
	ByStatus Meaning = iota
	Accepted
	Throttled
	LoginRefused
	AccountRefused
	CannotCarry
	Refused

	deferred
	unavailable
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
		return unavailable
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
	return inDoubt // any other failure, or a success that is not from the API, may come after the mail was sent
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
	unavailable:    {transport.Verdict{}, transport.Down},
	misdirected:    {transport.Verdict{}, transport.Misconfigured},
	inDoubt:        {transport.Verdict{Outcome: transport.InDoubt, Scope: transport.Message}, transport.Down},
}

// setVerdicts fills in the verdicts, and returns why the slot cannot go on.
func (s *Slot) setVerdicts(delivery *transport.Delivery, answer Answer) error {
	switch {
	case answer.Meaning != ByStatus:
	case s.status != 0:
		answer.Meaning = meaningOf(s.status, s.retryAfter != "")
	case s.unsent.Load() > 0:
		answer.Meaning = unavailable
	default:
		answer.Meaning = inDoubt
	}
	effect := effects[answer.Meaning]
	verdict := effect.Verdict
	verdict.Text = s.describe(answer)
	verdict.Hint = answer.Hint
	verdict.ProviderID = answer.ProviderID
	verdict.Wait = waitFor(s.retryAfter, time.Now())
	if s.status == 0 {
		verdict.Code = 0
	}
	delivery.Verdicts = slices.Repeat([]transport.Verdict{verdict}, len(delivery.To))
	if answer.Meaning == Refused {
		blameRecipients(delivery, answer)
	}
	if known, ok := errors.AsType[*transport.Error](answer.Err); ok {
		effect.health = known.Health
	}
	if effect.health == "" {
		return nil
	}
	verdict.Code = 0
	return &transport.Error{Health: effect.health, Err: errors.New(verdict.String())}
}

func (s *Slot) describe(answer Answer) string {
	text := answer.Text
	if answer.Err != nil {
		text = cmp.Or(text, answer.Err.Error())
	}
	if s.status != 0 {
		name := cmp.Or(answer.Name, http.StatusText(s.status))
		text = strings.TrimSuffix(fmt.Sprintf("HTTP %d %s: %s", s.status, name, text), ": ")
	}
	return wire.OneLine(strings.ToValidUTF8(text[:min(len(text), maxText)], ""))
}

var addressInText = regexp.MustCompile(`[^\s<>"'(),;:\[\]]+@[\w.-]*\w`)

// Names reports whether the text of an API's answer mentions an address.
func Names(text, addr string) bool {
	isAddr := func(named string) bool { return strings.EqualFold(named, addr) }
	return slices.ContainsFunc(addressInText.FindAllString(text, -1), isAddr)
}

// blameRecipients narrows the refusal of a whole request to the recipients that it mentions, so that
// the others are tried again.
func blameRecipients(delivery *transport.Delivery, answer Answer) {
	named := func(to string) bool { return Names(answer.Text, to) }
	some := slices.ContainsFunc(delivery.To, named)
	for i, to := range delivery.To {
		verdict := &delivery.Verdicts[i]
		switch {
		case !some:
			verdict.Pattern = cmp.Or(answer.Name, "refused")
		case named(to):
			verdict.Scope = transport.Recipient
		default:
			*verdict = transport.Verdict{Text: "another recipient was refused, and with it the request"}
		}
	}
}

// waitFor reads a Retry-After, which is seconds or a date (RFC 9110 §10.2.3).
func waitFor(value string, now time.Time) (wait time.Duration) {
	seconds, err := strconv.ParseUint(value, 10, 32)
	if err == nil {
		return min(time.Duration(seconds)*time.Second, longestWait)
	}
	at, err := http.ParseTime(value)
	if err == nil {
		wait = at.Sub(now)
	}
	return min(max(wait, 0), longestWait)
}
