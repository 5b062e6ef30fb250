package mta_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
)

// Postfix hangs up after a 421, and Exim reads on.
func Test421ToOneRecipientRepeatsNoNeighbour(t *testing.T) {
	inEveryWay(t, func(t *testing.T, name string, cfg mailpool.ServerConfig) {
		s := start(t, name, nil)
		cfg.Connections = 1
		mail := persistentModel()
		mail.Retry.Attempts, mail.InDoubt = 6, "stop"
		m := s.open(cfg, mail)
		ids := map[string]string{}
		for n := range 40 {
			to := fmt.Sprintf("ada%d@example.com", n)
			if n == 20 {
				to = "closing@example.com"
			}
			ids[to] = must(m.SendContent(s.ctx, "mail", to, "Hi"))
		}
		copies := map[string]int{}
		for _, mail := range s.finish(m) {
			copies[mail.to]++
		}
		for to, id := range ids {
			status := must(m.Status(s.ctx, id))
			switch {
			case to == "closing@example.com" && status.State != mailpool.StateSent && copies[to] == 0:
			case status.State == mailpool.StateSent && copies[to] == 1:
				// When Postfix hangs up on a window, the reset can destroy replies that were on their way.
			case status.State == mailpool.StateUnknown && copies[to] <= 1 && name == "postfix" && cfg.Window > 1:
			default:
				t.Errorf("%s has %d copies: %+v", to, copies[to], status)
			}
		}
		s.wantLogged(byProgram{"postfix": "421 4.7.0", "exim": "421 4.7.0"})
	})
}

// Exim hangs up after ten commands that are not part of a mail.
func TestTrickleOfMailKeepsItsConnection(t *testing.T) {
	inEveryWay(t, func(t *testing.T, name string, cfg mailpool.ServerConfig) {
		s := start(t, name, nil)
		cfg.Connections = 1
		m := s.open(cfg, persistentModel())
		for n := range 25 {
			status := must(m.Wait(s.ctx, must(m.SendContent(s.ctx, "mail", "ada@example.com", "Hi"))))
			if status.State != mailpool.StateSent || len(status.History) != 1 {
				t.Errorf("mail %d: %+v", n, status)
			}
			time.Sleep(10 * time.Millisecond) // so that the worker lets go of the connection
		}
		copies := len(s.finish(m))
		if copies != 25 || strings.Contains(s.log(), "too many nonmail") {
			t.Errorf("%d copies arrived", copies)
		}
	})
}

func TestRefusalWhoseSecondLineSaysLaterIsTriedAgain(t *testing.T) {
	inEveryWay(t, func(t *testing.T, name string, cfg mailpool.ServerConfig) {
		s := start(t, name, nil)
		m := s.open(cfg, model("mail", "shop@example.com"))
		status := must(m.Wait(s.ctx, must(m.SendContent(s.ctx, "mail", "later@example.com", "Hi"))))
		if status.Attempts != 2 || status.Recipients[0].Code != 550 {
			t.Errorf("got %+v", status)
		}
	})
}
