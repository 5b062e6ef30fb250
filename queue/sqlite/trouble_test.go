package sqlite

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/storetest"
	"github.com/mailpool/mailpool/queue"
)

func TestBodyCancelledByAFollowerLeavesTheDisk(t *testing.T) {
	path := newPath(t)
	leader, follower := serve(t, path), must(tryOpen(t, path))
	must(0, leader.Prune(t.Context()))
	follower.finish(t, queue.Cancelled, follower.put(t, newEntry("your code is 481516")))
	follower.Close() // as a command does, with no time for a sweep
	awaitErasure(t, leader, "is 481516")
}

func TestBodyErasedJustBeforeACrashLeavesTheDisk(t *testing.T) {
	s, path := must(tryOpen(t, newPath(t))), newPath(t)
	s.finish(t, queue.Sent, s.put(t, newEntry("your code is 481516")))
	for _, suffix := range []string{"", "-wal"} {
		must(0, os.WriteFile(path+suffix, must(os.ReadFile(s.db.path+suffix)), 0o600))
	}
	awaitErasure(t, serve(t, path), "is 481516")
}

func awaitErasure(t *testing.T, s *sqliteStore, secret string) {
	t.Helper()
	deadline := time.Now().Add(10 * time.Second)
	for ; bytes.Contains(onDisk(s.db.path), []byte(secret)); time.Sleep(watchEvery) {
		must(0, s.Prune(t.Context()))
		if time.Now().After(deadline) {
			t.Fatal("the body can still be read")
		}
	}
}

func TestDamagedRowsAreHandedOut(t *testing.T) {
	storetest.CheckDamage(t, func(t *testing.T) (string, func(string)) {
		path := newPath(t)
		return "sqlite:" + path, func(script string) { edit(path, script) }
	}, "(SELECT seq FROM message WHERE id = 'damaged')")
}

// A person may leave a transaction open in the sqlite3 shell.
func TestSendBehindAnotherWriterEndsWithItsContext(t *testing.T) {
	path := newPath(t)
	s := must(tryOpen(t, path))
	shell := must((&database{file: path}).openPool(1))
	defer shell.Close()
	tx := must(shell.Begin())
	must(tx.Exec("DELETE FROM document"))

	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := storetest.Add(ctx, s, newEntry("given up"), store.Limits{})
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	time.AfterFunc(200*time.Millisecond, func() { must(0, tx.Rollback()) })
	s.put(t, newEntry("patient"))
	queued := must(s.Backlogs(t.Context()))["news"].Queued
	if queued != 1 {
		t.Errorf("%d are queued, want only the one that waited", queued)
	}
}

func TestSlowListingsHoldUpNoDelivery(t *testing.T) {
	s := must(tryOpen(t, newPath(t)))
	entry := s.put(t, newEntry("Hi"))
	for range s.db.listings.db.Stats().MaxOpenConnections {
		defer must(s.db.listings.db.Conn(t.Context())).Close()
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, _, err := store.List(ctx, s, store.Filter{Models: []string{"news"}}, 1, time.Time{})
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a listing did not wait its turn: %v", err)
	}
	if must(s.Claim(t.Context(), "news", 1)) == nil || len(must(s.Entries(t.Context(), []string{entry.ID}))) != 1 {
		t.Error("the mail was not found")
	}
}

func TestBackupOfARunningStoreOpensWhole(t *testing.T) {
	path, backup := newPath(t), newPath(t)
	want := must(tryOpen(t, path)).put(t, newEntry("Hi"))
	edit(path, "VACUUM INTO '"+backup+"'")

	s := must(tryOpen(t, backup))
	e := must(s.Claim(t.Context(), "news", 1))
	if e == nil || e.ID != want.ID || e.Mail.Body != "Hi" {
		t.Errorf("claimed %+v", e)
	}
	checkPrivate(t, backup)
}

// When SQLite moves a row it may leave a copy in the old page's unused space,
// which secure_delete reaches only once that page is freed.
func TestBodiesErasedInAnyOrderAreGoneOnceTheQueueIsEmpty(t *testing.T) {
	s := must(tryOpen(t, newPath(t)))
	random := rand.New(rand.NewPCG(1, 2))
	entries := make([]*store.Entry, 300)
	for i := range entries {
		entries[i] = s.put(t, newEntry(strings.Repeat("<code 42>", 1+random.IntN(60))))
	}
	random.Shuffle(len(entries), func(i, j int) { entries[i], entries[j] = entries[j], entries[i] })
	s.finish(t, queue.Sent, entries...)
	awaitErasure(t, s, "<code 42>")
}

func TestOnlyAServiceReadsThroughALargeFile(t *testing.T) {
	path := newPath(t)
	must(0, must(tryOpen(t, path)).Close())
	edit(path, "CREATE TABLE padding AS SELECT zeroblob(5000000); PRAGMA wal_checkpoint(TRUNCATE)")
	file := must(os.ReadFile(path))
	copy(file[len(file)/2:], bytes.Repeat([]byte{0xff}, 8192))
	must(0, os.WriteFile(path, file, 0o600))

	_, err := tryOpen(t, path)
	if err == nil || !strings.Contains(err.Error(), "the file is damaged") {
		t.Errorf("a service got %v", err)
	}
	brief := storetest.Quiet
	brief.Brief = true
	s, err := open(t.Context(), "sqlite:"+path, brief)
	if err != nil {
		t.Fatalf("a command got %v", err)
	}
	s.Close()
}
