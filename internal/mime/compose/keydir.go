package compose

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/idna"

	"github.com/mailpool/mailpool/internal/mime/wire"
)

const (
	// keysTrustedFor is how long a folder's listing, and a key that has been read, are used before being checked again.
	keysTrustedFor = time.Second
	// coarsestClock is the coarsest resolution of file times. A change within it may leave a file's time as it was.
	coarsestClock = 2 * time.Second
	keySuffix     = ".pem"
	// maxKeyBytes is ten times the largest RSA key that is in use.
	maxKeyBytes = 64 << 10
)

// KeyDir is a folder of DKIM keys, each in a file named DOMAIN.pem. A domain is looked up among the names
// that the folder lists, and is never made into a path. A key is read only once its domain is asked for.
//
// A KeyDir is safe for concurrent use. A nil one has no keys.
type KeyDir struct {
	path, selector string

	mu   sync.Mutex            // guards the rest
	keys map[string]*domainKey // by canonical domain
	// listedAt is when keys was filled, and checkedAt when it was last found to be up to date.
	listedAt, checkedAt time.Time
	folder              fs.FileInfo // as it was at listedAt
}

// domainKey is one domain's key.
type domainKey struct {
	// names has more than one if several files spell the same domain.
	names []string

	mu     sync.Mutex // guards the rest
	readAt time.Time
	digest [sha256.Size]byte
	signer *Signer
	err    error
}

// OpenKeyDir lists a folder, whose keys are all published under one selector.
func OpenKeyDir(path, selector string) (*KeyDir, error) {
	if err := checkSelector(selector); err != nil {
		return nil, err
	}
	d := &KeyDir{path: path, selector: selector}
	if err := d.listLocked(); err != nil {
		return nil, fmt.Errorf("dkim: key_dir: %w", err)
	}
	return d, nil
}

// DomainOf returns an address's domain in the one spelling under which it has a key.
func DomainOf(addr string) string { return canonicalDomain(addr[strings.LastIndexByte(addr, '@')+1:]) }

// canonicalDomain returns a domain in lower case and in ASCII, or "" if it is none.
func canonicalDomain(domain string) string {
	if !wire.IsASCII(domain) {
		var err error
		domain, err = idna.Lookup.ToASCII(domain)
		if err != nil {
			return ""
		}
	}
	if !isDNSName(domain) {
		return ""
	}
	return strings.ToLower(domain)
}

// Has reports whether a canonical domain has a key file, valid or not.
func (d *KeyDir) Has(domain string) bool { return d.find(domain) != nil }

// Domains returns the domains that have a key file, sorted.
func (d *KeyDir) Domains() []string {
	if d == nil {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Sorted(maps.Keys(d.keys))
}

// Signer returns the key of a canonical domain, or nil if it has none.
// An error names the domain and its file, but not the folder, and so may be shown to any caller.
func (d *KeyDir) Signer(domain string) (*Signer, error) {
	key := d.find(domain)
	if key == nil {
		return nil, nil
	}
	key.mu.Lock()
	defer key.mu.Unlock()
	if time.Since(key.readAt) >= keysTrustedFor {
		key.readAt = time.Now()
		key.signer, key.err = d.read(domain, key)
	}
	if key.err != nil {
		return nil, fmt.Errorf("the DKIM key for %s, in %s, cannot be used: %w",
			domain, strings.Join(key.names, " and "), key.err)
	}
	return key.signer, nil
}

func (d *KeyDir) find(domain string) *domainKey {
	if d == nil {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.checkedAt) >= keysTrustedFor {
		// If the folder cannot be listed, the last listing stands, and each key shows the fault as it is read.
		_ = d.listLocked()
	}
	return d.keys[domain]
}

// listLocked reads the folder, unless that is sure to be as it was.
func (d *KeyDir) listLocked() error {
	d.checkedAt = time.Now()
	folder, err := os.Stat(d.path)
	if err != nil {
		return err
	}
	unchanged := d.folder != nil && os.SameFile(folder, d.folder) && folder.ModTime().Equal(d.folder.ModTime())
	if unchanged && d.listedAt.Sub(folder.ModTime()) > coarsestClock {
		return nil
	}
	files, err := os.ReadDir(d.path)
	if err != nil {
		return err
	}
	names := make(map[string][]string, len(files))
	for _, file := range files {
		name := file.Name()
		suffix := filepath.Ext(name)
		domain := canonicalDomain(strings.TrimSuffix(name, suffix))
		if strings.EqualFold(suffix, keySuffix) && domain != "" && !file.IsDir() {
			names[domain] = append(names[domain], name)
		}
	}
	keys := make(map[string]*domainKey, len(names))
	for domain := range names {
		keys[domain] = d.keys[domain]
		if keys[domain] == nil || !slices.Equal(keys[domain].names, names[domain]) {
			keys[domain] = &domainKey{names: names[domain]}
		}
	}
	d.keys = keys
	d.folder = folder
	d.listedAt = d.checkedAt
	return nil
}

// read returns a domain's signer, or nil if its file has gone. It parses the key only if that has changed.
func (d *KeyDir) read(domain string, key *domainKey) (*Signer, error) {
	if len(key.names) > 1 {
		return nil, errors.New("a domain can have only one file")
	}
	data, err := readKeyFile(filepath.Join(d.path, key.names[0]))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	if err != nil {
		return nil, err
	}
	digest := sha256.Sum256(data)
	if key.signer != nil && digest == key.digest {
		return key.signer, nil
	}
	private, err := parseKey(data)
	if err != nil {
		return nil, err
	}
	key.digest = digest
	return &Signer{domain: domain, selector: d.selector, key: private}, nil
}

// readKeyFile refuses a pipe or a device, which could hold its domain's mail up for ever.
func readKeyFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxKeyBytes {
		return nil, errors.New("it is no PEM file")
	}
	return os.ReadFile(path)
}
