package sqlite

import (
	"context"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/sqlstore"
	"github.com/mailpool/mailpool/queue"
)

// transaction is the writer's open transaction. It adds up what its writes do
// to the figures, and stores that once.
type transaction struct {
	*statements
	added    map[string]backlogSize // by model
	outcomes map[store.Tally]int
	// subscribed is nil until it has been asked for.
	subscribed *bool
}

type backlogSize struct {
	entries   int
	bytes     int64
	scheduled int // of the entries
}

func newTransaction(s *statements) *transaction {
	return &transaction{statements: s, added: map[string]backlogSize{}, outcomes: map[store.Tally]int{}}
}

// backlog returns the size of a model's unfinished mail.
func (tx *transaction) backlog(model string) (size backlogSize, _ error) {
	const query = "SELECT entries, bytes, scheduled FROM backlog WHERE model = ?"
	_, err := tx.get(query, []any{model}, &size.entries, &size.bytes, &size.scheduled)
	return size.plus(tx.added[model]), err
}

func (a backlogSize) plus(b backlogSize) backlogSize {
	return backlogSize{a.entries + b.entries, a.bytes + b.bytes, a.scheduled + b.scheduled}
}

// recordOutcome counts a final status, and gives it an event if anyone has subscribed.
func (tx *transaction) recordOutcome(ctx context.Context, status *queue.Status) error {
	tx.outcomes[store.Tally{Model: status.Model, What: string(status.State), Step: store.StepOf(status.FinishedAt)}]++
	if tx.subscribed == nil {
		subscribed, err := tx.get(sqlstore.Subscribed, []any{time.Now()}, new(int))
		if err != nil {
			return err
		}
		tx.subscribed = &subscribed
	}
	if !*tx.subscribed {
		return nil
	}
	return sqlstore.InsertEvent(ctx, tx, store.OutcomeOf(status))
}

func (tx *transaction) commit(ctx context.Context) error {
	for model, size := range tx.added {
		if err := tx.do(adjustBacklog, model, size.entries, size.bytes, size.scheduled); err != nil {
			return err
		}
	}
	if err := sqlstore.AddToTallies(ctx, tx, tx.outcomes); err != nil {
		return err
	}
	return tx.do("COMMIT")
}
