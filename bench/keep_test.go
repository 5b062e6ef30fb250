package main

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// BenchmarkKeep sends 100,000 of the shop's mails without keep, and again with it.
func BenchmarkKeep(b *testing.B) {
	for _, store := range []string{storeSQLite, storePostgres} {
		b.Run(store, func(b *testing.B) {
			for b.Loop() {
				plainRate, plainSize := sendAndMeasureStore(b, store, 0)
				rate, size := sendAndMeasureStore(b, store, time.Hour)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(rate, "mails/s")
				b.ReportMetric(rate/plainRate, "ratio")
				b.ReportMetric(size, "bytes/kept-mail")
				b.ReportMetric(plainSize, "bytes/other-mail")
			}
		})
	}
}

// sendAndMeasureStore returns the mails sent a second, and the bytes that the store then has for each, status and all.
func sendAndMeasureStore(b *testing.B, kind string, keep time.Duration) (rate, size float64) {
	const mails = 100_000
	open := func(j job, _ string) (*sender, error) {
		store, err := newStore(kind, j.dir)
		if err != nil {
			return nil, err
		}
		s, err := openMailpoolOn(store, j)
		if err != nil {
			return nil, err
		}
		closeMailer := s.close
		s.close = func() error {
			if err := closeMailer(); err != nil {
				return err
			}
			bytes, err := sizeOf(b.Context(), store)
			size = float64(bytes) / mails
			return err
		}
		return s, nil
	}
	e := contender{
		library: library{name: "mailpool", open: open},
		job: job{
			scenario:  scenario{mail: shopMail, withText: true, keep: keep},
			materials: materials{dir: b.TempDir()},
		},
	}
	rate, err := e.measure(mails)
	if err != nil {
		b.Fatal(err)
	}
	return rate, size
}

// sizeOf returns the bytes that a closed store takes on disk. It first drops PostgreSQL's dead rows.
func sizeOf(ctx context.Context, store string) (size int64, err error) {
	path, isFile := strings.CutPrefix(store, "sqlite:")
	if isFile {
		info, err := os.Stat(path)
		if err != nil {
			return 0, err
		}
		return info.Size(), nil
	}
	conn, err := pgx.Connect(ctx, store)
	if err != nil {
		return 0, err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, "VACUUM FULL"); err != nil {
		return 0, err
	}
	err = conn.QueryRow(ctx, "SELECT pg_database_size(current_database())").Scan(&size)
	return size, err
}
