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
		_, err := s.ID(&imap.IDData{Name: "mailpool", Version: "1"}).Wait()
		if err != nil && !errors.As(err, new(*imap.Error)) { // a refusal does no harm
			return fmt.Errorf("giving our ID: %w", err)
		}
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

func (s *session) greet(ctx context.Context, socket net.Conn) error {
	options := &imapclient.Options{
		UnilateralDataHandler: &imapclient.UnilateralDataHandler{Mailbox: func(*imapclient.UnilateralDataMailbox) {
			select {
			case s.arrived <- struct{}{}:
			default:
			}
		}},
	}
	greeting := ""
	if s.Security == config.SecurityStartTLS {
		if err := askForTLS(socket); err != nil {
			return err
		}
		greeting = "* OK secured\r\n" // without capabilities, so that go-imap asks for them over TLS
	}
	if s.Security == config.SecurityStartTLS || s.Security == config.SecurityTLS {
		secured := tls.Client(socket, s.TLS)
		if err := secured.HandshakeContext(ctx); err != nil {
			return err
		}
		socket = secured
	}
	s.Client = imapclient.New(newMender(socket, greeting), options)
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
		if err := s.readPage(page); err != nil {
			return err
		}
	}
	return s.take(s.at, nil)
}

func (s *session) readPage(page []imap.UID) error {
	heads, err := s.fetchSet(imap.PartSpecifierHeader, maxHeader, imap.UIDSetNum(page...))
	// Gmail refuses a whole page for the sake of one message. Whatever is missing is asked for singly.
	if err != nil && refusalIn(err) == nil {
		return err
	}
	failures := map[imap.UID]error{}
	for _, uid := range page {
		if heads[uid].text != nil {
			continue
		}
		head, err := s.fetchOne(imap.PartSpecifierHeader, maxHeader, uid)
		if err != nil && refusalIn(err) == nil && !errors.Is(err, errNIL) {
			return err
		}
		if err != nil {
			failures[uid] = err
		}
		heads[uid] = head
	}
	givesOthers := len(failures) < len(page)
	for _, uid := range page {
		s.at.UID = uint32(uid)
		switch head := heads[uid]; {
		case failures[uid] != nil:
			return s.withheld(failures[uid], givesOthers)
		case head.size > bounce.MaxBytes:
			s.Log.Info("passed over a message that is too large to be a report", "uid", uid)
		case head.text != nil && bounce.MayBeReport(head.text):
			if err := s.handOver(uid); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *session) handOver(uid imap.UID) error {
	body, err := s.fetchOne(imap.PartSpecifierNone, bounce.HeadBytes, uid)
	if err != nil {
		return s.withheld(err, false)
	}
	if body.text == nil { // someone has just deleted it
		return nil
	}
	return s.take(s.at, body.text)
}

// refusalIn returns the server's NO, if err is one.
func refusalIn(err error) *imap.Error {
	refusal, ok := errors.AsType[*imap.Error](err)
	if !ok || refusal.Type != imap.StatusResponseTypeNo {
		return nil
	}
	return refusal
}

// errNIL is a server's other way to refuse a message.
var errNIL = errors.New("the server gave NIL in place of a message")

// withheld marks an error that is only about the current message, so that it can be passed over in the end.
// A server that gives the others, and names no passing cause, is not waited for.
func (s *session) withheld(err error, givesOthers bool) error {
	if errors.Is(err, errNIL) {
		return &feedback.Withheld{At: s.at, Err: err}
	}
	refusal := refusalIn(err)
	if refusal == nil {
		return err
	}
	damagedOrGone := refusal.Code == imap.ResponseCodeCorruption || refusal.Code == "EXPUNGEISSUED"
	return &feedback.Withheld{At: s.at, Err: err, ForGood: damagedOrGone || givesOthers && refusal.Code == ""}
}

type fetched struct {
	text []byte
	size int64 // of the whole message
}

// fetchOne returns no text, and no error, only if the message is no longer in the folder.
func (s *session) fetchOne(part imap.PartSpecifier, limit int64, uid imap.UID) (fetched, error) {
	byUID, err := s.fetchSet(part, limit, imap.UIDSetNum(uid))
	if err != nil || byUID[uid].text != nil {
		return byUID[uid], err
	}
	// go-imap drops a reply whose UID follows the text, unless the message was asked for by its sequence number.
	found, err := s.Search(&imap.SearchCriteria{UID: []imap.UIDSet{imap.UIDSetNum(uid)}}, nil).Wait()
	if err != nil {
		return fetched{}, fmt.Errorf("searching: %s", err.Error()) // unwrapped, since it refuses no message
	}
	numbers := found.AllSeqNums()
	if len(numbers) == 0 {
		return fetched{}, nil
	}
	byUID, err = s.fetchSet(part, limit, imap.SeqSetNum(numbers...))
	message, answered := byUID[uid]
	switch {
	case err != nil:
		return fetched{}, err
	case !answered:
		return fetched{}, fmt.Errorf("fetching: the server lists the message with UID %d, but gave nothing of it", uid)
	case message.text == nil:
		return fetched{}, errNIL
	}
	return message, nil
}

// fetchSet returns an empty map with an error: a server that fails may have given empty texts before it said so.
func (s *session) fetchSet(part imap.PartSpecifier, limit int64, set imap.NumSet) (map[imap.UID]fetched, error) {
	s.watchdog.Reset(timeout)
	section := &imap.FetchItemBodySection{Specifier: part, Peek: true, Partial: &imap.SectionPartial{Size: limit}}
	messages, err := s.Fetch(set, &imap.FetchOptions{
		UID:         true,
		RFC822Size:  true,
		BodySection: []*imap.FetchItemBodySection{section},
	}).Collect()
	byUID := map[imap.UID]fetched{}
	if err != nil {
		return byUID, fmt.Errorf("fetching: %w", err)
	}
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
