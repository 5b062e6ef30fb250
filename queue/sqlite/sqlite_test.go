package sqlite

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/sqlstore"
	"github.com/mailpool/mailpool/internal/store/storetest"
	"github.com/mailpool/mailpool/queue"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newPath(tb testing.TB) string { return filepath.Join(tb.TempDir(), "队列 #1?.db") }

func TestConformance(t *testing.T) {
	address := func(t *testing.T) string { return "sqlite:" + newPath(t) }
	storetest.Run(t, storetest.Config{Shared: true, Address: address})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func tryOpen(tb testing.TB, path string) (*sqliteStore, error) {
	s, err := open(tb.Context(), "sqlite:"+path, storetest.Quiet)
	if err != nil {
		return nil, err
	}
	tb.Cleanup(func() { s.Close() })
	return s.(*sqliteStore), nil
}

// serve opens the store as a service.
func serve(tb testing.TB, path string) *sqliteStore {
	s := must(tryOpen(tb, path))
	must(0, s.Join(tb.Context(), storetest.Service("news")))
	return s
}

var serial atomic.Int64

func newEntry(body string) *store.Entry {
	n := serial.Add(1)
	now := time.Now()
	id := fmt.Sprintf("%026d", n)
	to := fmt.Sprintf("user%d@example.com", n)
	return &store.Entry{
		Status: queue.Status{
			ID:         id,
			Model:      "news",
			State:      queue.Queued,
			MessageID:  "<" + id + "@example.com>",
			Subject:    "News",
			QueuedAt:   now,
			DueAt:      now,
			Recipients: []queue.Recipient{{Address: to, State: queue.Queued}},
		},
		To:        to,
		Retention: time.Hour,
		ExpiresAt: now.Add(72 * time.Hour),
		Mail: &store.Mail{
			From:         "shop@example.com",
			EnvelopeFrom: "shop@example.com",
			ContentType:  "text/html",
			Body:         body,
		},
	}
}

func (s *sqliteStore) put(tb testing.TB, e *store.Entry) *store.Entry {
	must(storetest.Add(tb.Context(), s, e, store.Limits{}))
	return e
}

func (s *sqliteStore) finish(tb testing.TB, state queue.State, entries ...*store.Entry) {
	for _, e := range entries {
		e.State, e.FinishedAt = state, time.Now()
	}
	must(s.Update(tb.Context(), entries...))
}

// edit runs SQL behind the store's back.
func edit(path, script string) {
	db := must((&database{file: path}).openPool(1))
	defer db.Close()
	must(db.Exec(script))
}

// onDisk returns the bytes of the file and its log.
func onDisk(path string) []byte {
	log, _ := os.ReadFile(path + "-wal")
	return append(must(os.ReadFile(path)), log...)
}

func TestFilesArePrivate(t *testing.T) {
	path := newPath(t)
	s := must(tryOpen(t, path))
	s.put(t, newEntry("Hi"))
	must(0, s.Prune(t.Context()))
	checkPrivate(t, path)
}

func checkPrivate(t *testing.T, path string) {
	t.Helper()
	for _, suffix := range []string{"", "-wal", "-shm"} {
		mode := must(os.Stat(path + suffix)).Mode()
		if mode != 0o600 && runtime.GOOS != "windows" {
			t.Errorf("the file%s has mode %v", suffix, mode)
		}
	}
}

func TestSentBodyLeavesTheDisk(t *testing.T) {
	path := newPath(t)
	s := must(tryOpen(t, path))
	entry := newEntry("your code is 481516")
	entry.Mail.Attachments = []store.Attachment{{Content: store.NewBlob(bytes.Repeat([]byte("481516"), 5000))}}
	s.put(t, entry)
	if !bytes.Contains(onDisk(path), []byte("is 481516")) {
		t.Fatal("the body is not on disk once Add has returned")
	}
	s.finish(t, queue.Sent, entry)
	must(0, s.Prune(t.Context()))
	if bytes.Contains(onDisk(path), []byte("481516481516")) || bytes.Contains(onDisk(path), []byte("is 481516")) {
		t.Error("the body can still be read")
	}
}

func TestABusyLogLosesAnErasedBodyToo(t *testing.T) {
	path := newPath(t)
	s := must(tryOpen(t, path))
	s.finish(t, queue.Sent, s.put(t, newEntry("your code is 481516")))
	for range 2 {
		for range 20 {
			s.put(t, newEntry(noise(walBytes/16)))
		}
		must(0, s.Prune(t.Context()))
	}
	if !s.db.walHasErased.Load() {
		t.Error("the log was emptied, though it overwrites itself")
	}
	if bytes.Contains(onDisk(path), []byte("is 481516")) {
		t.Error("the body can still be read")
	}
}

// noise is a body that takes its size on disk, since it cannot be compressed.
func noise(size int) string {
	body := make([]byte, size)
	must(rand.NewChaCha8([32]byte{}).Read(body))
	return string(body)
}

func TestOneAttachmentIsStoredOnceAndRetentionGivesSpaceBack(t *testing.T) {
	path := newPath(t)
	s := must(tryOpen(t, path))
	file := []store.Attachment{{Content: store.NewBlob(make([]byte, 1<<20))}}
	var entries []*store.Entry
	for range 40 {
		e := newEntry(noise(100 << 10))
		e.Mail.Attachments = file
		e.Retention = time.Microsecond
		entries = append(entries, s.put(t, e))
	}
	s.finish(t, queue.Failed, entries...)
	size := len(onDisk(path))
	if size < 4<<20 || size > 12<<20 {
		t.Errorf("5 MB of mail takes %d bytes", size)
	}
	must(0, s.Prune(t.Context()))
	if len(onDisk(path)) > 200<<10 {
		t.Errorf("with nothing left, it takes %d bytes", len(onDisk(path)))
	}
}

func TestFullDiskLosesNothing(t *testing.T) {
	s := must(tryOpen(t, newPath(t)))
	limitPages := func(n int) {
		must(0, s.db.outsideTransaction(t.Context(), func(conn *statements) error {
			return conn.do(fmt.Sprint("PRAGMA max_page_count = ", n))
		}))
	}
	limitPages(100)
	var accepted atomic.Int64
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			for {
				if _, err := storetest.Add(t.Context(), s, newEntry(noise(10_000)), store.Limits{}); err != nil {
					if !strings.Contains(err.Error(), "the disk is full") {
						t.Error(err)
					}
					return
				}
				accepted.Add(1)
			}
		})
	}
	callers.Wait()
	limitPages(100_000)
	s.put(t, newEntry("There is room again."))
	claimed := int64(0)
	for must(s.Claim(t.Context(), "news", 1)) != nil {
		claimed++
	}
	if claimed != accepted.Load()+1 || claimed < 10 {
		t.Errorf("%d were accepted, and %d are there", accepted.Load()+1, claimed)
	}
}

func TestUnusableFileIsRefusedAndLeftAlone(t *testing.T) {
	overwrite := func(at int) func(string) {
		return func(path string) {
			data := must(os.ReadFile(path))
			copy(data[at:], bytes.Repeat([]byte("junk"), 2048))
			must(0, os.WriteFile(path, data, 0o600))
		}
	}
	for _, tc := range []struct {
		spoil func(path string)
		want  string
	}{
		{func(path string) { edit(path, "PRAGMA user_version = 99") }, "from a newer mailpool"},
		{func(path string) { edit(path, "PRAGMA application_id = 7") }, "some other program's"},
		{overwrite(0), "damaged"},
		{overwrite(5 * 4096), "damaged"},
		{func(path string) { must(0, os.Truncate(path, 3*4096)) }, "damaged"},
	} {
		path := newPath(t)
		s := must(tryOpen(t, path))
		s.put(t, newEntry("Hi"))
		s.Close()
		tc.spoil(path)
		before := onDisk(path)
		_, err := tryOpen(t, path)
		if err == nil || !strings.Contains(err.Error(), tc.want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want %q", err, tc.want)
		}
		if !bytes.Equal(onDisk(path), before) {
			t.Errorf("%s: the file was changed", tc.want)
		}
	}
}

func TestMigrationRefusesWhatAnotherProcessDidWhileItWaited(t *testing.T) {
	for format, want := range map[int]string{
		sqlstore.Format + 1:     "from a newer mailpool",
		sqlstore.UnfinishedCopy: "a copy into it did not finish",
	} {
		path := newPath(t)
		edit(path, fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", applicationID, format))
		db := must((&database{file: path}).openPool(1))
		err := migrate(t.Context(), db, path, store.Options{})
		db.Close()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOfManyServicesOneDelivers(t *testing.T) {
	path := newPath(t)
	var delivering atomic.Int32
	var openers sync.WaitGroup
	for range 6 {
		openers.Go(func() {
			s := serve(t, path)
			s.put(t, newEntry("Hi"))
			if must(s.Claim(t.Context(), "news", 1)) != nil {
				delivering.Add(1)
			}
		})
	}
	openers.Wait()
	if delivering.Load() != 1 {
		t.Errorf("%d deliver", delivering.Load())
	}
}

func TestMemberWhoseLockFileIsRemovedJoinsAgain(t *testing.T) {
	path := newPath(t)
	first := serve(t, path)
	must(0, os.Remove(first.lockPath(first.membership.Self)))
	serve(t, path).Close()
	first.put(t, newEntry("Hi"))
	for !first.isAlive(first.membership.Self) || must(first.Claim(t.Context(), "news", 1)) == nil {
		time.Sleep(watchEvery)
	}
}

func TestFrozenMemberLosesWhatItHoldsAndLearnsOfIt(t *testing.T) {
	ctx, path := t.Context(), newPath(t)
	frozen, heir := serve(t, path), serve(t, path)
	recalled := make(chan struct{})
	must(frozen.Lease(ctx, "main", 1, func() { close(recalled) }))
	e := frozen.put(t, newEntry("Hi"))
	e.State = queue.Sending
	must(frozen.Update(ctx, e))
	term, _ := frozen.Term()

	frozen.membership.mu.Lock() // which stops its heartbeat
	longAgo := time.Now().Add(-2 * evictAfter)
	must(0, os.Chtimes(frozen.lockPath(frozen.membership.Self), longAgo, longAgo))
	for len(must(heir.Abandoned(ctx))) == 0 || heir.Peers().Reserves("news") {
		time.Sleep(watchEvery)
	}
	if must(heir.Lease(ctx, "main", 1, func() {})) == nil {
		t.Error("the frozen member kept its lease")
	}
	frozen.membership.mu.Unlock()

	<-recalled
	for later, sure := frozen.Term(); later == term || !sure; later, sure = frozen.Term() {
		time.Sleep(watchEvery)
	}
	if !frozen.Peers().Reserves("news") {
		t.Error("the member that came back does not leave the model to its heir")
	}
}

func TestEveryVersionOpensWhole(t *testing.T) {
	for version := range sqlstore.Format - 1 {
		path := newPath(t)
		must(0, os.WriteFile(path, must(os.ReadFile(fmt.Sprintf("testdata/v%d.db", version+1))), 0o600))
		storetest.CheckFixture(t, must(tryOpen(t, path)), version+1)
	}
}

// BenchmarkGroupCommit compares 64 callers with the same 64 made to take turns,
// so that each has a commit of its own.
func BenchmarkGroupCommit(b *testing.B) {
	const callers, each = 64, 100
	rate := func(turns sync.Locker) float64 {
		s := must(tryOpen(b, newPath(b)))
		body := strings.Repeat("x", 1000)
		start := time.Now()
		var group sync.WaitGroup
		for range callers {
			group.Go(func() {
				for range each {
					turns.Lock()
					s.put(b, newEntry(body))
					turns.Unlock()
				}
			})
		}
		group.Wait()
		return callers * each / time.Since(start).Seconds()
	}
	var grouped, alone float64
	for b.Loop() {
		grouped += rate(new(sync.RWMutex).RLocker())
		alone += rate(new(sync.Mutex))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(grouped/float64(b.N), "grouped/s")
	b.ReportMetric(alone/float64(b.N), "commit-each/s")
	b.ReportMetric(grouped/alone, "ratio")
}
