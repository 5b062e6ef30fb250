package store

import "slices"

// Table is one kind of stored data, in the form in which it passes from one database to another.
type Table struct {
	Name    string
	Columns []Column
}

// Column is a column that both databases have, under the same name.
type Column struct {
	Name string
	Type ColumnType
}

// ColumnType says which Go type a column's values have in a [Row].
type ColumnType int

const (
	// TextColumn has strings.
	TextColumn ColumnType = iota
	// JSONColumn has text as []byte values, which PostgreSQL accepts only if they are JSON.
	JSONColumn
	// MessageColumn has the id of a message, to which SQLite refers by a number of its own.
	MessageColumn
	// IntegerColumn has int64 values.
	IntegerColumn
	// TimeColumn has int64 values, which are microseconds since 1970.
	TimeColumn
	// FlagColumn has bool values.
	FlagColumn
	// BytesColumn has []byte values.
	BytesColumn
)

// Row has a value for each of a table's columns. NULL is nil.
type Row []any

// IsLarge reports whether the row holds megabytes of content, of which a copy should keep none longer than it must.
func (r Row) IsLarge() bool {
	return slices.ContainsFunc(r, func(value any) bool {
		content, _ := value.([]byte)
		return len(content) >= 8<<20
	})
}

// ColumnNames returns the names in the order of a row's values.
func (t Table) ColumnNames() []string {
	names := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		names[i] = column.Name
	}
	return names
}

// Tables is all that a database stores, apart from what belongs to a running process or to one kind of database.
// A table comes after those that it refers to. A test in test/storecopy compares this list with both schemas.
var Tables = []Table{
	{"message", []Column{
		{"id", TextColumn},
		{"model", TextColumn},
		{"key", TextColumn},
		{"request_digest", IntegerColumn},
		{"bytes", IntegerColumn},
		{"since", TimeColumn},
		{"expires_at", TimeColumn},
		{"retention", IntegerColumn},
		{"revision", IntegerColumn},
		{"state", TextColumn},
		{"member", TextColumn},
		{"due_at", TimeColumn},
		{"finished_at", TimeColumn},
		{"prune_at", TimeColumn},
		{"keep", IntegerColumn},
		{"keep_until", TimeColumn},
		{"retry_of", TextColumn},
		{"retried_as", TextColumn},
		{"replaced_by", TextColumn},
		{"scheduled", FlagColumn},
		{"dismissed", FlagColumn},
		{"erased", FlagColumn},
		{"in_doubt", FlagColumn},
		{"bounced", FlagColumn},
		{"complained", FlagColumn},
		{"addresses", TextColumn},
		{"tags", TextColumn},
		{"metadata", TextColumn},
		{"feedback", TextColumn},
		{"status", TextColumn},
	}},
	// The member that was sending a message is not a member of the target, which therefore finds it abandoned.
	{"progress", []Column{
		{"id", TextColumn},
		{"revision", IntegerColumn},
		{"model", TextColumn},
		{"state", TextColumn},
		{"member", TextColumn},
		{"due_at", TimeColumn},
		{"finished_at", TimeColumn},
		{"in_doubt", FlagColumn},
		{"status", TextColumn},
	}},
	{"addressed", []Column{{"address", TextColumn}, {"id", TextColumn}}},
	{"tagged", []Column{{"tag", TextColumn}, {"id", TextColumn}}},
	{"mail", []Column{{"message", MessageColumn}, {"head", JSONColumn}, {"body", BytesColumn}}},
	{"file", []Column{{"digest", TextColumn}, {"content", BytesColumn}}},
	{"attachment", []Column{{"message", MessageColumn}, {"digest", TextColumn}}},
	{"backlog", []Column{
		{"model", TextColumn},
		{"entries", IntegerColumn},
		{"bytes", IntegerColumn},
		{"scheduled", IntegerColumn},
	}},
	{"counter", []Column{
		{"step", IntegerColumn},
		{"model", TextColumn},
		{"what", TextColumn},
		{"backend", IntegerColumn},
		{"count", IntegerColumn},
	}},
	{"charge", []Column{
		{"account", TextColumn},
		{"total", IntegerColumn},
		{"cost", IntegerColumn},
		{"until", TimeColumn},
	}},
	{"event", []Column{
		{"seq", IntegerColumn},
		{"id", TextColumn},
		{"type", TextColumn},
		{"at", TimeColumn},
		{"model", TextColumn},
		{"message", TextColumn},
		{"address", TextColumn},
		{"data", TextColumn},
		{"status", TextColumn},
		{"addresses", TextColumn},
	}},
	{"subscription", []Column{{"name", TextColumn}, {"retention", IntegerColumn}, {"until", TimeColumn}}},
	{"suppression", []Column{
		{"seq", IntegerColumn},
		{"address", TextColumn},
		{"reason", TextColumn},
		{"list", TextColumn},
		{"since", TimeColumn},
		{"detail", TextColumn},
		{"message", TextColumn},
	}},
	{"report", []Column{{"key", TextColumn}}},
	{"document", []Column{{"name", TextColumn}, {"value", BytesColumn}}},
	{"migrated_model", []Column{{"model", TextColumn}, {"retention", IntegerColumn}}},
}
