package httpapi

import (
	"context"
	"time"
)

// bodyUnit is how much of a body is read at a time. The first unit is free, so
// that everyday messages never wait behind large ones.
const bodyUnit = 64 << 10

// budget bounds the memory that bodies take. A request pays for what has
// arrived, not for what it declares, so one that stalls keeps little from the
// others. Half-read bodies could then use it all up and wait for each other:
// hence one request at a time may overdraw.
type budget struct {
	units, overdraft chan struct{}
}

func newBudget(bytes int64) *budget {
	return &budget{units: make(chan struct{}, bytes/bodyUnit), overdraft: make(chan struct{}, 1)}
}

// share is what one request has of a budget.
type share struct {
	*budget
	taken     int
	overdrawn bool
	waited    time.Duration
}

// grow takes another unit, unless the share's waits would come to more than maxWait.
func (s *share) grow(ctx context.Context, maxWait time.Duration) bool {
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

func (s *share) release() {
	for range s.taken {
		<-s.units
	}
	if s.overdrawn {
		<-s.overdraft
	}
}
