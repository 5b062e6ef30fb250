package ses

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/sesv2"

	"github.com/mailpool/mailpool/internal/deliver/slot"
	"github.com/mailpool/mailpool/internal/deliver/transport"
)

// Check asks SES about the account and each sender. Keys that may only send cannot ask, which
// gives a note and no error.
func (a *account) Check(ctx context.Context, senders []string) (notes []string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, a.Timeout)
	defer cancel()
	conn, err := a.Endpoint.Dial(ctx, transport.Traits{}, nil)
	if err != nil {
		return nil, err
	}
	defer conn.Close()

	var problems []error
	state, err := a.client.GetAccount(ctx, nil, onSlot(conn))
	answered := a.isAnswer(err)
	switch {
	case err != nil && a.answerOf(err).Meaning == slot.LoginRefused:
		answer := a.answerOf(err)
		return nil, fmt.Errorf("%s: %s (%s)", answer.Name, answer.Text, answer.Hint)
	case err != nil:
		notes = append(notes, a.cannotTell("whether the account may send", "ses:GetAccount", err))
	case !state.SendingEnabled:
		problems = append(problems, errors.New("sending is paused for the account in "+a.region))
	case !state.ProductionAccessEnabled:
		notes = append(notes, "the account is in SES's sandbox, so it can mail only verified addresses")
	}
	for _, sender := range senders {
		verified, err := a.isVerified(ctx, conn, sender)
		answered = answered || a.isAnswer(err)
		if err != nil {
			notes = append(notes, a.cannotTell("whether "+sender+" is verified", "ses:GetEmailIdentity", err))
		} else if !verified {
			problems = append(problems, fmt.Errorf("neither %s nor its domain is verified in %s", sender, a.region))
		}
	}
	if !answered {
		return nil, fmt.Errorf("SES did not answer; check endpoint and proxy: %w", err)
	}
	notes = append(notes, "only a send can show that the keys have ses:SendEmail and ses:SendRawEmail")
	return notes, errors.Join(problems...)
}

// isAnswer reports whether a request's result came from SES itself, and not from a proxy or a failed connection. The
// SDK gives the name UnknownError to an error that has none.
func (a *account) isAnswer(err error) bool {
	return err == nil || !slices.Contains([]string{"", "UnknownError"}, a.answerOf(err).Name)
}

func (a *account) cannotTell(what, action string, err error) string {
	return fmt.Sprintf("cannot tell %s: %s gave %s", what, action, cmp.Or(a.answerOf(err).Name, "no answer"))
}

// isVerified reports whether SES has verified the sender's address, its domain, or any domain above that.
func (a *account) isVerified(ctx context.Context, s *slot.Slot, sender string) (bool, error) {
	for identity := sender; strings.Contains(identity, "."); {
		found, err := a.client.GetEmailIdentity(ctx, &sesv2.GetEmailIdentityInput{EmailIdentity: &identity}, onSlot(s))
		if err == nil && found.VerifiedForSendingStatus {
			return true, nil
		}
		if err != nil && a.answerOf(err).Name != "NotFoundException" {
			return false, err
		}
		at := strings.LastIndexByte(identity, '@')
		if at >= 0 {
			identity = identity[at+1:]
		} else {
			_, identity, _ = strings.Cut(identity, ".")
		}
	}
	return false, nil
}
