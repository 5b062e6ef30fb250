package queue

import (
	"context"
	"time"
)

// Durable is a Store that outlives its process, and that others may share.
// It also keeps the limits that must hold across restarts and processes.
type Durable interface {
	Store

	// Spend records all the charges if every one fits its rate, and returns
	// 0. Otherwise it records none, and returns how long until they may fit.
	Spend(ctx context.Context, charges []Charge) (wait time.Duration, err error)

	// Seat takes one of the limit seats under name, each of which stands for
	// an open connection. It does not wait: release is nil if none is free.
	// A dead process's seats come free by themselves.
	//
	// The store calls recall, which does not block, when the seat should be
	// given up soon: another process needs a turn, or the hold on it is lost.
	Seat(ctx context.Context, name string, limit int, recall func()) (release func(), err error)
}

// Charge is a cost against a rate.
type Charge struct {
	// Window names the bucket. Charges with one name share it.
	Window string
	Rate   Rate
	// Cost is at most Rate.Count.
	Cost int
	// Linger is how much longer than Rate.Per this charge counts,
	// since a server counts a message later than its sender does.
	Linger time.Duration
}
