package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
)

// Options are what a store is opened with. Neither Ready nor Logger may be nil.
type Options struct {
	// Ready tells the caller that Claim may now have something for a model.
	// A store calls it from any goroutine. It must not block or call the store.
	Ready  func(model string)
	Logger *slog.Logger
	// NoMigration refuses a database of an older format, rather than migrating it.
	NoMigration bool
	// Brief is true for a command that soon exits, and so cannot spend long on checking the store as it opens.
	Brief bool
}

// Driver opens the stores of one kind, at addresses such as "sqlite:mail.db".
type Driver struct {
	Open func(ctx context.Context, address string, opts Options) (Store, error)
	// Peek is [Documents.DocumentsUnder] for a store that is not open. It
	// creates and migrates nothing, and finds nothing in a store that does not exist.
	Peek func(ctx context.Context, address, prefix string) (map[string][]byte, error)

	// OpenSource and OpenTarget are a database's two parts in [Copy], and are nil for memory.
	// Both refuse a store that a process is using. OpenSource creates and migrates
	// nothing. OpenTarget refuses a store that holds data, and the source's own.
	OpenSource func(ctx context.Context, address string) (Source, error)
	OpenTarget func(ctx context.Context, address string, from Source, log *slog.Logger) (Target, error)
}

var drivers sync.Map // scheme → Driver

// Register is called by a store's package when it is imported, as an SQL driver does.
func Register(scheme string, driver Driver) { drivers.Store(scheme, driver) }

// Open opens the store at address.
func Open(ctx context.Context, address string, opts Options) (Store, error) {
	driver, err := driverFor(address)
	if err != nil {
		return nil, err
	}
	return driver.Open(ctx, address, opts)
}

// Peek reads some documents of the store at address, without opening it.
func Peek(ctx context.Context, address, prefix string) (map[string][]byte, error) {
	driver, err := driverFor(address)
	if err != nil {
		return nil, err
	}
	return driver.Peek(ctx, address, prefix)
}

func driverFor(address string) (Driver, error) {
	scheme, _, _ := strings.Cut(address, ":")
	if driver, ok := drivers.Load(scheme); ok {
		return driver.(Driver), nil
	}
	pkg := map[string]string{"sqlite": "sqlite", "postgres": "postgres", "postgresql": "postgres"}[scheme]
	if pkg == "" {
		// The address stays out of the message, since it may hold a password.
		return Driver{}, errors.New("unknown kind of store: use memory, sqlite:PATH or postgres://…")
	}
	const hint = `the %s store is not linked in: add import _ "github.com/mailpool/mailpool/queue/%s"`
	return Driver{}, fmt.Errorf(hint, scheme, pkg)
}
