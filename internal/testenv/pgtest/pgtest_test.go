package pgtest

import (
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

func TestDatabasesAreApartAndSurviveARestart(t *testing.T) {
	server := Start(t)
	first, second := server.URL(t), server.URL(t)
	exec := func(url, sql string) error {
		conn, err := pgconn.Connect(t.Context(), url)
		if err != nil {
			return err
		}
		defer conn.Close(t.Context())
		return conn.Exec(t.Context(), sql).Close()
	}
	if err := exec(first, "CREATE TABLE kept ()"); err != nil {
		t.Fatal(err)
	}
	if exec(second, "TABLE kept") == nil {
		t.Error("the second database sees the first one's table")
	}
	server.Down()
	if exec(first, "TABLE kept") == nil {
		t.Error("the server answers while down")
	}
	server.Restart(t)
	if err := exec(first, "TABLE kept"); err != nil {
		t.Errorf("after a restart: %v", err)
	}
}
