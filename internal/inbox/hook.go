package inbox

import "time"

// The steps that are not commands. A command's step is named by its verb, in capitals.
const (
	Connect = "(connect)" // before the greeting, and before implicit TLS
	Content = "(content)" // after a 354, before any content is read
	Dot     = "(dot)"     // the content is in, by DATA or by BDAT LAST
)

// Step is a point in a conversation at which the server is about to act.
type Step struct {
	Verb string
	// Arg is the address for MAIL and RCPT, else the rest of the command.
	Arg string

	Conn  int // the connection's number, from 1
	Open  int // how many connections are open, with this one
	Mails int // MAIL commands on this connection, with this one
	TLS   bool

	// From and To are the envelope as accepted so far.
	From string
	To   []string
	// Raw is the message, at Dot. It is valid only during the call.
	Raw []byte
}

// Action is what the server does at a step. The zero value makes it answer as usual.
type Action struct {
	// Delay and Until hold the step back, for a time and until the channel is
	// closed. Earlier replies are sent first, and nothing is read meanwhile.
	Delay time.Duration
	Until <-chan struct{}

	// Reply is sent as it is, with CRLF added, in place of the step's work and
	// usual reply. It may be junk, or several replies.
	Reply string
	// Then ends the conversation, after Reply if there is one. It too takes
	// the place of the step's work and usual reply.
	Then Ending
	// Accept does the step's work in spite of Reply or Then: at Dot, it stores
	// the message. At DATA it asks for content even with no recipient.
	Accept bool

	// KeepOpen leaves the transaction open after refusing DATA, BDAT or Dot.
	KeepOpen bool
	// LeaveChunk fails to discard a refused BDAT's chunk, so that its lines
	// are read as commands.
	LeaveChunk bool
}

// Ending is a way for a conversation to stop short.
type Ending int

// The choices of Ending. The zero value goes on.
const (
	HangUp Ending = iota + 1 // close in good order
	Reset                    // abort, which may destroy replies on their way
	Stall                    // say nothing more, until the client leaves
)

// overrides reports whether the usual reply is withheld.
func (a Action) overrides() bool { return a.Reply != "" || a.Then != 0 }

// refuses reports whether the step's work is left undone.
func (a Action) refuses() bool { return a.overrides() && !a.Accept }

// consult asks the hook about a step, and waits if it says so.
func (s *session) consult(verb, arg string) Action {
	if s.inbox.opts.Hook == nil {
		return Action{}
	}
	step := Step{
		Verb: verb, Arg: arg,
		Conn: s.number, Open: s.inbox.Counters().Open, Mails: s.mails, TLS: s.secure,
		From: s.tx.from, To: s.tx.to,
	}
	if verb == Dot {
		step.Raw = s.content
	}
	action := s.inbox.callHook(step)
	if action.Delay > 0 {
		hold(s, time.After(action.Delay))
	}
	if action.Until != nil {
		hold(s, action.Until)
	}
	if s.inbox.isClosed() {
		return Action{Then: HangUp}
	}
	return action
}

func (in *Inbox) callHook(step Step) Action {
	in.hookMu.Lock()
	defer in.hookMu.Unlock()
	return in.opts.Hook(step)
}

func hold[T any](s *session, release <-chan T) {
	s.link.flush()
	select {
	case <-release:
	case <-s.inbox.closed:
	}
}
