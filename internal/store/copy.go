package store

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
)

// Source is a database that is being copied. It changes none of its data, and no process can open it meanwhile.
type Source interface {
	// Count returns how many rows Read yields.
	Count(ctx context.Context, table Table) (int, error)
	// Read yields a table's rows. Each is valid only until the next. It stops after an error.
	Read(ctx context.Context, table Table) iter.Seq2[Row, error]
	// LastSuppression returns the highest Seq that a suppression has had, though that one may have been removed.
	LastSuppression(ctx context.Context) (int64, error)
	// ConfirmUnused is called after the last read. It fails if a process has opened the store despite the lock,
	// and so may have added mail.
	ConfirmUnused(ctx context.Context) error
	Close()
}

// Target is an empty database that is being filled, in one transaction. From the
// time when it is opened until a Commit succeeds, it cannot be opened as a store.
type Target interface {
	// Write stores a table's rows as they are, with no effect on any other table.
	Write(ctx context.Context, table Table, rows iter.Seq2[Row, error]) error
	// Finish is called after the last Write. It builds what this kind of database derives from
	// the rows, such as indexes.
	Finish(ctx context.Context, lastSuppression int64) error
	// Commit ends the transaction, after which the database can be opened as a store.
	Commit(ctx context.Context) error
	Close()
}

// ErrSameStore is the refusal to copy a store into itself.
var ErrSameStore = errors.New("it is the same store as the source")

// CopyProgress says how far a copy has got.
type CopyProgress struct {
	// Table is the one that is being copied. It is empty once all are, while the target builds its indexes.
	Table string
	// Done and Total count the rows of all the tables.
	Done, Total int
}

// Copy copies the database at one address into the empty one at another, and returns how many rows each table had.
// It calls report as each table begins and after each row, from one goroutine at a time.
func Copy(ctx context.Context, from, to string, log *slog.Logger, report func(CopyProgress)) (map[string]int, error) {
	sourceDriver, err := copyingDriverFor(from)
	if err != nil {
		return nil, fmt.Errorf("the source: %w", err)
	}
	targetDriver, err := copyingDriverFor(to)
	if err != nil {
		return nil, fmt.Errorf("the target: %w", err)
	}
	source, err := sourceDriver.OpenSource(ctx, from)
	if err != nil {
		return nil, fmt.Errorf("the source: %w", err)
	}
	defer source.Close()
	target, err := targetDriver.OpenTarget(ctx, to, source, log)
	if err != nil {
		return nil, fmt.Errorf("the target: %w", err)
	}
	defer target.Close()

	c := copier{source: source, target: target, report: report, counts: map[string]int{}}
	if err := c.run(ctx); err != nil {
		return nil, &UnfinishedCopyError{err}
	}
	return c.counts, nil
}

// UnfinishedCopyError is a failure of a copy that had begun.
type UnfinishedCopyError struct{ Cause error }

func (e *UnfinishedCopyError) Error() string { return "the copy did not finish: " + e.Cause.Error() }
func (e *UnfinishedCopyError) Unwrap() error { return e.Cause }

func copyingDriverFor(address string) (Driver, error) {
	driver, err := driverFor(address)
	if err != nil || driver.OpenSource == nil || address == "sqlite:" {
		// The address stays out of the message, since it may hold a password.
		return Driver{}, errors.New("it must be sqlite:PATH or postgres://…")
	}
	return driver, nil
}

type copier struct {
	source   Source
	target   Target
	report   func(CopyProgress)
	progress CopyProgress
	counts   map[string]int // by table
}

func (c *copier) run(ctx context.Context) error {
	for _, table := range Tables {
		count, err := c.source.Count(ctx, table)
		if err != nil {
			return err
		}
		c.counts[table.Name] = count
		c.progress.Total += count
	}
	for _, table := range Tables {
		if err := c.copyTable(ctx, table); err != nil {
			return fmt.Errorf("table %s: %w", table.Name, err)
		}
	}
	lastSuppression, err := c.source.LastSuppression(ctx)
	if err != nil {
		return err
	}
	c.progress.Table = ""
	c.report(c.progress)
	if err := c.target.Finish(ctx, lastSuppression); err != nil {
		return err
	}
	if err := c.source.ConfirmUnused(ctx); err != nil {
		return fmt.Errorf("the source: %w", err)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	// An interrupt from here on would leave it unknown whether the copy had been committed.
	return c.target.Commit(context.WithoutCancel(ctx))
}

func (c *copier) copyTable(ctx context.Context, table Table) error {
	c.progress.Table = table.Name
	c.report(c.progress)
	var readErr error
	writeErr := c.target.Write(ctx, table, func(yield func(Row, error) bool) {
		for row, err := range c.source.Read(ctx, table) {
			if err == nil {
				err = ctx.Err()
			}
			readErr = err
			if !yield(row, err) || err != nil {
				return
			}
			c.progress.Done++
			c.report(c.progress)
		}
	})
	if readErr != nil { // the target would report it as its own
		return readErr
	}
	return writeErr
}
