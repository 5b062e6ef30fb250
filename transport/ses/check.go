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

// Check asks about the account and each sender. Keys that may only send cannot ask, which is no fault.
func (a *account) Check(ctx context.Context, senders []string) (notes []string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, a.Timeout)
	defer cancel()
	s, err := a.Endpoint.Dial(ctx, transport.Traits{}, nil)
	if err != nil {
		return nil, err
	}
	defer s.Close()

	var lacks []error
	state, err := a.client.GetAccount(ctx, nil, through(s))
	answered := a.isAnswer(err)
	switch {
	case err != nil && a.understand(err).Meaning == slot.LoginRefused:
		answer := a.understand(err)
		return nil, fmt.Errorf("%s: %s (%s)", answer.Name, answer.Text, answer.Hint)
	case err != nil:
		notes = append(notes, a.cannotTell("whether the account may send", "ses:GetAccount", err))
	case !state.SendingEnabled:
		lacks = append(lacks, errors.New("sending is paused for the account in "+a.region))
	case !state.ProductionAccessEnabled:
		notes = append(notes, "the account is in SES's sandbox, so it can mail only verified addresses")
	}
	for _, sender := range senders {
		verified, err := a.isVerified(ctx, s, sender)
		answered = answered || a.isAnswer(err)
		if err != nil {
			notes = append(notes, a.cannotTell("whether "+sender+" is verified", "ses:GetEmailIdentity", err))
		} else if !verified {
			lacks = append(lacks, fmt.Errorf("neither %s nor its domain is verified in %s", sender, a.region))
		}
	}
	if !answered {
		return nil, fmt.Errorf("SES did not answer; check endpoint and proxy: %w", err)
	}
	notes = append(notes, "only a send can show that the keys have ses:SendEmail and ses:SendRawEmail")
	return notes, errors.Join(lacks...)
}

// isAnswer is false of an error that SES itself cannot have given. The SDK calls one without a name UnknownError.
func (a *account) isAnswer(err error) bool {
	return err == nil || !slices.Contains([]string{"", "UnknownError"}, a.understand(err).Name)
}

func (a *account) cannotTell(what, action string, err error) string {
	return fmt.Sprintf("cannot tell %s: %s gave %s", what, action, cmp.Or(a.understand(err).Name, "no answer"))
}

// isVerified tries the address, its domain, and each domain above that.
func (a *account) isVerified(ctx context.Context, s *slot.Slot, sender string) (bool, error) {
	for identity := sender; strings.Contains(identity, "."); {
		found, err := a.client.GetEmailIdentity(ctx, &sesv2.GetEmailIdentityInput{EmailIdentity: &identity}, through(s))
		if err == nil && found.VerifiedForSendingStatus {
			return true, nil
		} else if err != nil && a.understand(err).Name != "NotFoundException" {
			return false, err
		}
		if at := strings.LastIndexByte(identity, '@'); at >= 0 {
			identity = identity[at+1:]
		} else {
			_, identity, _ = strings.Cut(identity, ".")
		}
	}
	return false, nil
}
