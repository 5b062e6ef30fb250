// Package imap lets a mailer read bounces and complaints from an IMAP mailbox.
//
// It exports nothing. Import it for its side effect, as an SQL driver is imported:
//
//	import _ "github.com/mailpool/mailpool/feedback/imap"
//
// Then list the mailbox to which bounces are sent under "feedback" in the config:
//
//	feedback:
//	  - name: bounces
//	    imap: imap.example.com:993
//	    username: bounces@example.com
//	    password: ${IMAP_PASSWORD}
//
// [github.com/mailpool/mailpool/config.Mailbox] describes every key.
//
// # What the mailer does with the mailbox
//
// The mailer follows the mailbox in the background until it is closed. It matches each
// report to the message that it is about, and notes it in that message's status. If the
// config keeps events, the report also becomes a recipient.bounced or recipient.complained
// event. [github.com/mailpool/mailpool.Mailer.Stats] says whether the mailbox can be read.
//
// The folder is opened read-only, so no flag changes and nothing is deleted. If a message's
// header shows that it is not a report, its body is never fetched.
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
	// stepTimeout bounds the start of a session, up to the opening of its folder, and then each search or fetch.
	stepTimeout = time.Minute
	// idleTime is how long one IDLE command waits for new mail.
	idleTime = time.Minute
	// pollTime is how often a server without IDLE is asked for new mail.
	pollTime = 10 * time.Second
	// pageSize is how many headers are fetched with one command.
	pageSize = 100
	// maxHeaderBytes is how much of each header is fetched.
	maxHeaderBytes = 64 << 10
)

// session is one connection to a mailbox.
type session struct {
	feedback.Mailbox
	*imapclient.Client
	// position is the last message that has been looked at.
	position feedback.Position
	// take is called with each possible report, and with no message whenever the session has caught up.
	take func(feedback.Position, []byte) error
	// arrived is signalled when the server announces a change to the folder.
	arrived chan struct{}
	// watchdog cuts a connection that has gone silent.
	watchdog *time.Timer
}

// read follows a mailbox from a position until ctx ends or an error occurs.
func read(
	ctx context.Context, mailbox feedback.Mailbox, after feedback.Position, take func(feedback.Position, []byte) error,
) error {
	socket, err := dial.TCP(ctx, mailbox.Proxy, net.JoinHostPort(mailbox.Host, strconv.Itoa(mailbox.Port)), stepTimeout)
	if err != nil {
		return err
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	s := &session{
		Mailbox:  mailbox,
		position: after,
		take:     take,
		arrived:  make(chan struct{}, 1),
		watchdog: time.AfterFunc(stepTimeout, func() { socket.Close() }),
	}
	defer s.watchdog.Stop()
	if err := s.greet(ctx, socket); err != nil {
		return fmt.Errorf("connecting, with security: %s: %w", mailbox.Security, err)
	}
	defer s.Close()
	if err := s.logIn(ctx); err != nil {
		return fmt.Errorf("logging in: %w", err)
	}
	if s.Caps().Has(imap.CapID) { // NetEase opens no folder without it
		_, err := s.ID(&imap.IDData{Name: "mailpool", Version: "1"}).Wait()
		refused := errors.As(err, new(*imap.Error)) // a refusal does no harm
		if err != nil && !refused {
			return fmt.Errorf("giving our ID: %w", err)
		}
	}
	folder, err := s.Select(mailbox.Folder, &imap.SelectOptions{ReadOnly: true}).Wait()
	if err != nil {
		return fmt.Errorf("opening the folder %s: %w", mailbox.Folder, err)
	}
	if folder.UIDValidity != after.Validity {
		s.position = feedback.Position{Validity: folder.UIDValidity}
	}
	for {
		if err := s.catchUp(); err != nil {
			return err
		}
		if err := s.wait(ctx); err != nil {
			return err
		}
	}
}

// greet sets up TLS if the mailbox asks for it, and starts the IMAP client.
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
		// go-imap expects a greeting, and askForTLS has consumed the real one. This one lists no capabilities,
		// so that go-imap asks for them over TLS.
		greeting = "* OK secured\r\n"
	}
	if s.Security == config.SecurityStartTLS || s.Security == config.SecurityTLS {
		secured := tls.Client(socket, s.TLS)
		if err := secured.HandshakeContext(ctx); err != nil {
			return err
		}
		socket = secured
	}
	s.Client = imapclient.New(newReplyFixer(socket, greeting), options)
	return nil
}

func (s *session) logIn(ctx context.Context) error {
	switch {
	case s.Tokens == nil && s.Caps().Has(imap.CapLoginDisabled) && s.Caps().Has(imap.AuthCap(sasl.Plain)):
		return s.Authenticate(sasl.NewPlainClient("", s.Username, s.Password))
	case s.Tokens == nil && s.Caps().Has(imap.CapLoginDisabled):
		return errors.New("the server takes no password: use oauth2, or TLS if security is none")
	case s.Tokens == nil:
		return s.Login(s.Username, s.Password).Wait()
	}
	token, err := s.Tokens.Token(ctx, stepTimeout, s.Proxy)
	if err != nil {
		return err
	}
	err = s.Authenticate(xoauth2("user=" + s.Username + "\x01auth=Bearer " + token + "\x01\x01"))
	if err != nil {
		s.Tokens.Forget(token)
	}
	return err
}

// xoauth2 is the SASL client for XOAUTH2, and holds its initial response. A server that refuses the token sends the
// details as a challenge, to which the mechanism requires an empty answer.
type xoauth2 string

func (x xoauth2) Start() (string, []byte, error) { return "XOAUTH2", []byte(x), nil }
func (xoauth2) Next([]byte) ([]byte, error)      { return []byte{}, nil }

// catchUp reads every message that follows the current position.
func (s *session) catchUp() error {
	s.watchdog.Reset(stepTimeout)
	unhandled := imap.UIDSet{{Start: imap.UID(s.position.UID + 1)}} // without a Stop, the range ends in *
	found, err := s.UIDSearch(&imap.SearchCriteria{UID: []imap.UIDSet{unhandled}}, nil).Wait()
	if err != nil {
		return fmt.Errorf("searching: %w", err)
	}
	// A range that ends in * always takes in the folder's last message, even if that comes before its start.
	isHandled := func(uid imap.UID) bool { return uint32(uid) <= s.position.UID }
	uids := slices.DeleteFunc(slices.Sorted(slices.Values(found.AllUIDs())), isHandled)
	for page := range slices.Chunk(uids, pageSize) {
		if err := s.readPage(page); err != nil {
			return err
		}
	}
	return s.take(s.position, nil)
}

func (s *session) readPage(page []imap.UID) error {
	headers, err := s.fetchSet(imap.PartSpecifierHeader, maxHeaderBytes, imap.UIDSetNum(page...))
	// Gmail refuses a whole page if it cannot give one message. So each missing header is asked for on its own.
	if err != nil && refusalIn(err) == nil {
		return err
	}
	failures := map[imap.UID]error{}
	for _, uid := range page {
		if headers[uid].text != nil {
			continue
		}
		header, err := s.fetchOne(imap.PartSpecifierHeader, maxHeaderBytes, uid)
		if err != nil && refusalIn(err) == nil && !errors.Is(err, errNIL) {
			return err
		}
		if err != nil {
			failures[uid] = err
		}
		headers[uid] = header
	}
	othersWereFetched := len(failures) < len(page)
	for _, uid := range page {
		s.position.UID = uint32(uid)
		header := headers[uid]
		switch {
		case failures[uid] != nil:
			return s.asWithheld(failures[uid], othersWereFetched)
		case header.size > bounce.MaxBytes:
			s.Log.Info("passed over a message that is too large to be a report", "uid", uid)
		case header.text != nil && bounce.MayBeReport(header.text):
			if err := s.handOver(uid); err != nil {
				return err
			}
		}
	}
	return nil
}

// handOver fetches the start of a possible report, and passes it to take.
func (s *session) handOver(uid imap.UID) error {
	body, err := s.fetchOne(imap.PartSpecifierNone, bounce.HeadBytes, uid)
	if err != nil {
		return s.asWithheld(err, false)
	}
	if body.text == nil { // someone has just deleted it
		return nil
	}
	return s.take(s.position, body.text)
}

// refusalIn returns the server's NO, if err is one.
func refusalIn(err error) *imap.Error {
	refusal, ok := errors.AsType[*imap.Error](err)
	if !ok || refusal.Type != imap.StatusResponseTypeNo {
		return nil
	}
	return refusal
}

// errNIL means that the server refused a message by answering NIL, and not with NO.
var errNIL = errors.New("the server gave NIL in place of a message")

// asWithheld wraps an error that is only about the current message, so that the message can eventually be skipped.
// The refusal counts as permanent if the message is damaged or gone, or if the server gives other messages and
// names no temporary cause.
func (s *session) asWithheld(err error, othersWereFetched bool) error {
	if errors.Is(err, errNIL) {
		return &feedback.Withheld{At: s.position, Err: err}
	}
	refusal := refusalIn(err)
	if refusal == nil {
		return err
	}
	damagedOrGone := refusal.Code == imap.ResponseCodeCorruption || refusal.Code == "EXPUNGEISSUED"
	unexplained := othersWereFetched && refusal.Code == ""
	return &feedback.Withheld{At: s.position, Err: err, Permanent: damagedOrGone || unexplained}
}

// fetched is the part of a message that was asked for.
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
		// The error is not wrapped, so that a NO to the search is not taken for the refusal of a message.
		return fetched{}, fmt.Errorf("searching: %s", err.Error())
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

// fetchSet fetches a part of some messages. After an error it drops what it has got, since a server that fails may
// first have given empty texts.
func (s *session) fetchSet(part imap.PartSpecifier, limit int64, set imap.NumSet) (map[imap.UID]fetched, error) {
	s.watchdog.Reset(stepTimeout)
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
	s.watchdog.Reset(idleTime + stepTimeout)
	longest := pollTime
	end := func() error { return s.Noop().Wait() }
	if s.Caps().Has(imap.CapIdle) {
		idle, err := s.Idle()
		if err != nil {
			return err
		}
		longest = idleTime
		end = func() error { return errors.Join(idle.Close(), idle.Wait()) }
	}
	select {
	case <-s.arrived:
	case <-time.After(longest):
	case <-s.Closed():
	case <-ctx.Done():
	}
	return end()
}
