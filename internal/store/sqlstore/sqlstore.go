// Package sqlstore is the part of the store contract that SQLite and PostgreSQL
// have in common: look-ups, merging, search, edits, documents, events, figures,
// suppressions and pruning. Each of the two embeds a [Store], and adds the parts
// that differ: adding, claiming, updating, and its members' leases.
//
// The SQL here is PostgreSQL's, kept to the few forms that package sqlite
// translates. Two habits keep the planners from walking the wrong index:
//
//   - A condition that is only to be checked is written as (…) IS TRUE.
//   - A comment /*INDEXED BY name*/ is a hint for SQLite.
package sqlstore

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"
)

// Querier runs statements. Their arguments may include a time.Time and a []string.
type Querier interface {
	// Exec returns how many rows the statement changed.
	Exec(ctx context.Context, statement string, args ...any) (changed int, err error)
	// Query scans each row into the same places, and then calls visit.
	Query(ctx context.Context, query string, args, into []any, visit func()) error
}

// Tx is an open transaction.
type Tx interface {
	Querier
	// ExecEach runs a statement once for each list of arguments, in one round trip.
	ExecEach(ctx context.Context, statement string, args [][]any) (changed []int, err error)
}

// Database is SQLite or PostgreSQL. Its Exec is a transaction of one statement,
// and its Query is for look-ups that follow an index. Its errors name the store.
type Database interface {
	Querier
	// Scan is Query for one that may read many rows, and must hold up no look-up.
	Scan(ctx context.Context, query string, args, into []any, visit func()) error
	// Write runs change in a transaction. It may call change again after a rollback.
	Write(ctx context.Context, change func(Tx) error) error
}

// Dialect has the SQL that the two databases cannot share.
type Dialect struct {
	// MailKey is the column of message by which mail refers to it.
	MailKey string
	// AdjustBacklog adds $2 entries, $3 bytes and $4 scheduled entries to the backlog of the model $1.
	AdjustBacklog string
	// NewestByState selects the newest {n} ids from {from} and before {before}
	// in any of {states}, for each name in the subquery {known_models}.
	NewestByState string
	// NumberEvents, unless it is empty, gives committed events their seq.
	NumberEvents string
	// NumberedEvents, unless it is empty, stands for the table event as NumberEvents would leave it.
	NumberedEvents string
	// TextAsBytes, unless it is empty, has the driver read the column %s as bytes, which spares copies of a long text.
	TextAsBytes string
}

// Store implements the shared methods.
type Store struct {
	db      Database
	dialect Dialect
	codec   codec
	steps   steps

	// merging is held while sent mail is merged in the background.
	merging sync.Mutex

	mu sync.Mutex // guards the rest
	// unmerged are the ids of the mail that this process has sent since it last merged.
	unmerged []string

	// keysSweptAt is when this process last dropped the expired keys of reports, in Unix seconds.
	keysSweptAt atomic.Int64
}

// New returns the shared part of a store.
func New(db Database, dialect Dialect) *Store { return &Store{db: db, dialect: dialect} }

// Get scans the one row of a query, and reports whether there is one.
func Get(ctx context.Context, q Querier, query string, args []any, into ...any) (found bool, _ error) {
	err := q.Query(ctx, query, args, into, func() { found = true })
	return found && err == nil, err
}

// Column returns the values of a query with one column.
func Column[T any](ctx context.Context, q Querier, query string, args ...any) (values []T, _ error) {
	var value T
	err := q.Query(ctx, query, args, []any{&value}, func() { values = append(values, value) })
	return values, err
}

// timeColumn scans a time from either database. NULL is the zero time.
type timeColumn struct{ into *time.Time }

func (c timeColumn) Scan(value any) error {
	switch value := value.(type) {
	case nil:
		*c.into = time.Time{}
	case int64:
		*c.into = time.UnixMicro(value)
	case time.Time:
		*c.into = value
	default:
		return fmt.Errorf("a time is stored as a %T", value)
	}
	return nil
}

// unstorable is true of text that PostgreSQL refuses, and that no row can therefore hold.
func unstorable[T ~string](text T) bool {
	return !utf8.ValidString(string(text)) || strings.Contains(string(text), "\x00")
}
