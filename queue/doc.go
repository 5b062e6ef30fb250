// Package queue has the types and constants of a message's status. A program needs it to act on what a mailer reports,
// for instance to compare a state with [Sent]. The root package has aliases for the types.
//
// # The life of a message
//
// A [Status] describes one message. Its [State] is [Queued] while it waits and [Sending] while it is on its way, and
// returns to Queued if another attempt is to follow. The message ends in exactly one of [Sent], [Partial], [Failed],
// [Unknown], [Expired] and [Cancelled]. [State.Final] tells those apart from the first two, and [State.Retryable] says
// which of them can be sent anew.
//
// While a message waits, and if it ends in any state but Sent, its [Reason] says why as a code for programs, and its
// Error says so in words for people.
//
// Each [Recipient] has a state of its own, since a server may accept some addresses and refuse others. Each
// [Attempt] records one try at delivery. A bounce or a complaint that comes back later is added as [Feedback], and
// does not change the state.
//
// # Stores
//
// The queue is kept in memory unless the config names a durable store. Those are the subpackages sqlite and postgres. A
// program imports the one that its config names.
package queue
