package httpapi

import (
	"context"
	"time"
)

// bodyUnit is how much of a body is read at a time. The first unit is free, so
// that everyday messages never wait behind large ones.
const bodyUnit = 64 << 10

// budget bounds the memory that request bodies take. A request is charged for the bytes that have arrived, not for
// its Content-Length, so one that stalls keeps little from the others.
//
// Half-read bodies could use up the whole budget, and then wait for each other for ever. To prevent that, one request
// at a time may overdraw it.
type budget struct {
	units     chan struct{} // holds a token for each bodyUnit in use
	overdraft chan struct{} // holds a token while a request overdraws
}

func newBudget(bytes int64) *budget {
	return &budget{units: make(chan struct{}, bytes/bodyUnit), overdraft: make(chan struct{}, 1)}
}

// budgetShare is the part of a budget that one request holds.
type budgetShare struct {
	*budget
	taken     int
	overdrawn bool
	waited    time.Duration
}

// grow takes one more unit, and reports whether it could. All of a share's waits together last at most maxWait.
func (s *budgetShare) grow(ctx context.Context, maxWait time.Duration) bool {
	if s.overdrawn {
		return true
	}
	select {
	case s.units <- struct{}{}:
		s.taken++
		return true
	default:
	}
	defer func(began time.Time) { s.waited += time.Since(began) }(time.Now())
	select {
	case s.units <- struct{}{}:
		s.taken++
	case s.overdraft <- struct{}{}:
		s.overdrawn = true
	case <-time.After(maxWait - s.waited):
		return false
	case <-ctx.Done():
		return false
	}
	return true
}

func (s *budgetShare) release() {
	for range s.taken {
		<-s.units
	}
	if s.overdrawn {
		<-s.overdraft
	}
}
