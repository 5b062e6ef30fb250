// Package imap reads bounces and complaints from a mailbox. Import it to allow "feedback" in a config:
//
//	import _ "github.com/mailpool/mailpool/feedback/imap"
//
// It opens the folder read-only, so it changes no flag and deletes nothing. Of other mail it fetches only the header.
package imap

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"
	"github.com/emersion/go-sasl"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/feedback"
	"github.com/mailpool/mailpool/internal/feedback/bounce"
	"github.com/mailpool/mailpool/internal/network/dial"
)

func init() { feedback.ReadIMAP = read }

const (
	timeout = time.Minute // for one step
	// A server that cannot say when mail comes is asked more often.
	idleTime, pollTime = time.Minute, 10 * time.Second
	pageSize           = 100
	maxHeader          = 64 << 10
)

type session struct {
	feedback.Mailbox
	*imapclient.Client
	at      feedback.Position
	take    func(feedback.Position, []byte) error
	arrived chan struct{}
	// watchdog cuts a connection that has gone silent.
	watchdog *time.Timer
}

func read(
	ctx context.Context, m feedback.Mailbox, after feedback.Position, take func(feedback.Position, []byte) error,
) error {
	socket, err := dial.TCP(ctx, m.Proxy, net.JoinHostPort(m.Host, strconv.Itoa(m.Port)), timeout)
	if err != nil {
		return err
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	s := &session{
		Mailbox:  m,
		at:       after,
		take:     take,
		arrived:  make(chan struct{}, 1),
		watchdog: time.AfterFunc(timeout, func() { socket.Close() }),
	}
	defer s.watchdog.Stop()
	if err := s.greet(ctx, socket); err != nil {
		return fmt.Errorf("connecting, with security: %s: %w", m.Security, err)
	}
	defer s.Close()
	if err := s.logIn(ctx); err != nil {
		return fmt.Errorf("logging in: %w", err)
	}
	if s.Caps().Has(imap.CapID) { // NetEase opens no folder without it
		_, _ = s.ID(&imap.IDData{Name: "mailpool", Version: "1"}).Wait() // no other server minds
	}
	folder, err := s.Select(m.Folder, &imap.SelectOptions{ReadOnly: true}).Wait()
	if err != nil {
		return fmt.Errorf("opening the folder %s: %w", m.Folder, err)
	} else if folder.UIDValidity != after.Validity {
		s.at = feedback.Position{Validity: folder.UIDValidity}
	}
	for err == nil {
		err = s.catchUp()
		if err == nil {
			err = s.wait(ctx)
		}
	}
	return err
}

func (s *session) greet(ctx context.Context, socket net.Conn) (err error) {
	options := &imapclient.Options{
		TLSConfig: s.TLS,
		UnilateralDataHandler: &imapclient.UnilateralDataHandler{Mailbox: func(*imapclient.UnilateralDataMailbox) {
			select {
			case s.arrived <- struct{}{}:
			default:
			}
		}},
	}
	switch s.Security {
	case config.SecurityStartTLS:
		s.Client, err = imapclient.NewStartTLS(socket, options)
		return err
	case config.SecurityTLS:
		secured := tls.Client(socket, s.TLS)
		if err := secured.HandshakeContext(ctx); err != nil {
			return err
		}
		socket = secured
	}
	s.Client = imapclient.New(socket, options)
	return nil
}

func (s *session) logIn(ctx context.Context) error {
	switch {
	case s.Tokens == nil && s.Caps().Has(imap.CapLoginDisabled) && s.Caps().Has(imap.AuthCap(sasl.Plain)):
		return s.Authenticate(sasl.NewPlainClient("", s.Username, s.Password))
	case s.Tokens == nil && s.Caps().Has(imap.CapLoginDisabled):
		return errors.New("the server takes no password: use oauth2")
	case s.Tokens == nil:
		return s.Login(s.Username, s.Password).Wait()
	}
	token, err := s.Tokens.Token(ctx, timeout, s.Proxy)
	if err == nil {
		err = s.Authenticate(xoauth2("user=" + s.Username + "\x01auth=Bearer " + token + "\x01\x01"))
		if err != nil {
			s.Tokens.Forget(token)
		}
	}
	return err
}

// xoauth2 answers a refusal's details with nothing, as the mechanism has it.
type xoauth2 string

func (x xoauth2) Start() (string, []byte, error) { return "XOAUTH2", []byte(x), nil }
func (xoauth2) Next([]byte) ([]byte, error)      { return []byte{}, nil }

func (s *session) catchUp() error {
	s.watchdog.Reset(timeout)
	found, err := s.UIDSearch(&imap.SearchCriteria{UID: []imap.UIDSet{{{Start: imap.UID(s.at.UID + 1)}}}}, nil).Wait()
	if err != nil {
		return fmt.Errorf("searching: %w", err)
	}
	// A range that ends in * always takes in the last message.
	isRead := func(uid imap.UID) bool { return uint32(uid) <= s.at.UID }
	uids := slices.DeleteFunc(slices.Sorted(slices.Values(found.AllUIDs())), isRead)
	for page := range slices.Chunk(uids, pageSize) {
		heads, err := s.fetch(imap.PartSpecifierHeader, maxHeader, page...)
		if err != nil {
			return err
		}
		for _, uid := range page {
			s.at.UID = uint32(uid)
			if heads[uid].size > bounce.MaxBytes {
				s.Log.Info("passed over a message that is too large to be a report", "uid", uid)
			} else if bounce.MayBeReport(heads[uid].text) {
				if err := s.handOver(uid); err != nil {
					return err
				}
			}
		}
	}
	return s.take(s.at, nil)
}

func (s *session) handOver(uid imap.UID) error {
	bodies, err := s.fetch(imap.PartSpecifierNone, bounce.HeadBytes, uid)
	if refusal, ok := errors.AsType[*imap.Error](err); ok {
		return &feedback.Withheld{
			At:      s.at,
			Err:     err,
			ForGood: refusal.Code == imap.ResponseCodeCorruption || refusal.Code == "EXPUNGEISSUED",
		}
	} else if err != nil || bodies[uid].text == nil { // someone has just deleted it
		return err
	}
	return s.take(s.at, bodies[uid].text)
}

type fetched struct {
	text []byte
	size int64 // of the whole message
}

func (s *session) fetch(part imap.PartSpecifier, limit int64, uids ...imap.UID) (map[imap.UID]fetched, error) {
	s.watchdog.Reset(timeout)
	section := &imap.FetchItemBodySection{Specifier: part, Peek: true, Partial: &imap.SectionPartial{Size: limit}}
	messages, err := s.Fetch(imap.UIDSetNum(uids...), &imap.FetchOptions{
		UID:         true,
		RFC822Size:  true,
		BodySection: []*imap.FetchItemBodySection{section},
	}).Collect()
	if err != nil {
		return nil, fmt.Errorf("fetching: %w", err)
	}
	byUID := map[imap.UID]fetched{}
	for _, m := range messages {
		if len(m.BodySection) > 0 {
			byUID[m.UID] = fetched{m.BodySection[0].Bytes, m.RFC822Size}
		}
	}
	return byUID, nil
}

// wait returns once there may be new mail.
func (s *session) wait(ctx context.Context) error {
	s.watchdog.Reset(idleTime + timeout)
	longest, end := pollTime, func() error { return s.Noop().Wait() }
	if s.Caps().Has(imap.CapIdle) {
		idle, err := s.Idle()
		if err != nil {
			return err
		}
		longest, end = idleTime, func() error { return errors.Join(idle.Close(), idle.Wait()) }
	}
	select {
	case <-s.arrived:
	case <-time.After(longest):
	case <-s.Closed():
	case <-ctx.Done():
	}
	return end()
}
