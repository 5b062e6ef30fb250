package storecopy

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/test/internal/harness"
)

// notCopied has each table or column that store.Tables leaves out, with the reason why nothing is lost.
var notCopied = map[string]string{
	"member":        "belongs to a running process",
	"lease":         "belongs to a running process",
	"lease_request": "belongs to a running process",

	"message.seq":     "SQLite's own key, which the target gives anew",
	"sqlite_sequence": "passes as Source.LastSuppression",

	"schema_version":     "the target has its own",
	"account":            "rows that are only there to be locked, and are made when they are missing",
	"backlog.id":         "PostgreSQL's own key, which the target gives anew",
	"event.arrival":      "orders the events that have no seq, and the copy gives them one",
	"message.job":        "the target makes its own jobs",
	"progress.job":       "is read only by the process that wrote the row",
	"progress.bytes":     "is read only by the trigger, as the row is inserted",
	"progress.scheduled": "is read only by the trigger, as the row is inserted",
}

// columnsOf returns each column of a store as TABLE.COLUMN, apart from River's, whose jobs the target makes anew.
func columnsOf(t *testing.T, address string) []string {
	if isSQLite(address) {
		return query(t, address, `SELECT t.name || '.' || c.name
			FROM sqlite_schema t, pragma_table_xinfo(t.name) c WHERE t.type = 'table'`)
	}
	return query(t, address, `SELECT table_name || '.' || column_name FROM information_schema.columns
		WHERE table_schema = 'mailpool' AND NOT starts_with(table_name, 'river_')`)
}

func copiedColumns() (columns []string) {
	for _, table := range store.Tables {
		for _, name := range table.ColumnNames() {
			columns = append(columns, table.Name+"."+name)
		}
	}
	return columns
}

func TestEveryColumnIsCopiedOrDeclared(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, address string) {
		createEmpty(t, address)
		stored := columnsOf(t, address)
		copied := copiedColumns()
		for _, column := range stored {
			table, _, _ := strings.Cut(column, ".")
			if !slices.Contains(copied, column) && notCopied[column] == "" && notCopied[table] == "" {
				t.Errorf("a copy would lose %s: add it to store.Tables, or say in notCopied why it need not", column)
			}
		}
		for _, column := range copied {
			if !slices.Contains(stored, column) {
				t.Errorf("store.Tables has %s, which this schema lacks", column)
			}
		}
	})
}

func TestEveryColumnSurvivesTheWayThereAndBack(t *testing.T) {
	t.Parallel()
	first, there, back := harness.NewSQLite(t), harness.DurableStores["postgres"](t), harness.NewSQLite(t)
	fillWithEverything(t, first)
	for _, column := range copiedColumns() {
		table, _, _ := strings.Cut(column, ".")
		if len(query(t, first, "SELECT 1 FROM "+table+" WHERE "+column+" <> ''")) == 0 {
			t.Errorf("nothing tests %s: give it a value in fillWithEverything", column)
		}
	}
	copyStore(t, first, there)
	copyStore(t, there, back)
	diff := cmp.Diff(dump(t, first), dump(t, back))
	if diff != "" {
		t.Errorf("the rows (-first +back):\n%s", diff)
	}
}

// schemaOf lists what a copy drops and builds again, and the settings of a SQLite file.
func schemaOf(t *testing.T, address string) []string {
	if isSQLite(address) {
		return query(t, address, `SELECT coalesce(sql, name) FROM sqlite_schema
			UNION ALL SELECT 'auto_vacuum ' || auto_vacuum FROM pragma_auto_vacuum
			UNION ALL SELECT 'journal_mode ' || journal_mode FROM pragma_journal_mode`)
	}
	return query(t, address, `SELECT indexdef FROM pg_indexes WHERE schemaname = 'mailpool'
		UNION ALL SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint
			WHERE connamespace = 'mailpool'::regnamespace
		UNION ALL SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal
		UNION ALL SELECT 'version ' || version FROM schema_version`)
}

func TestCopyHasTheSchemaOfANewStore(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, from string) {
		to := newOfSameKind(t, from)
		createEmpty(t, from)
		copyStore(t, from, to)
		createEmpty(t, to)
		diff := cmp.Diff(schemaOf(t, from), schemaOf(t, to))
		if diff != "" {
			t.Errorf("the schema (-new +copy):\n%s", diff)
		}
	})
}

func newOfSameKind(t *testing.T, address string) string {
	kind, _, _ := strings.Cut(address, ":")
	return harness.DurableStores[kind](t)
}
