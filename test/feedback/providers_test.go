package feedback_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/mail"
	"strconv"
	"time"
)

// This file plays the hosted providers.

type object = map[string]any

func toJSON(value any) string { return string(must(json.Marshal(value))) }

// What can become of a mail.
const (
	arrived      = "arrived"
	noSuchUser   = "no such user"
	takenForSpam = "taken for spam"
	delayed      = "delayed"
	heldBack     = "held back"
	complained   = "complained"
	opened       = "opened"
)

const (
	noSuchUserReply = "550 5.1.1 There is no such user here"
	spamReply       = "554 5.7.1 This looks like spam"
	delayReply      = "451 4.7.1 Come back later"
	resendID        = "0b6c3c1e-5d0a-4c57-9a41-7e2f1d8a6b90"
)

// hookRequest has its headers as names and values in turn.
type hookRequest struct {
	body    string
	headers []string
}

type provider struct {
	name string
	// accepted is its reply to a mail, which has providerID in it.
	accepted, providerID string
	// retriedFor is how long it repeats a request with its first signature.
	retriedFor time.Duration
	// newSecret returns a hook_secret, and what signs requests for it.
	newSecret func() (string, signer)
	// idIn reads our id from a mail's header.
	idIn func(mail.Header) string
	// event returns one as the provider would write it.
	event func(what, id, addr string) object
}

type signer func(at time.Time, events ...object) hookRequest

var providers = []provider{postmark, mailgun, sendGrid, resend}

func unixText(at time.Time) string { return strconv.FormatInt(at.Unix(), 10) }

func macOf(key []byte, text string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

var postmark = provider{
	name:       "postmark",
	accepted:   "250 2.0.0 Ok: queued as 7C1D2E",
	providerID: "7C1D2E",
	newSecret: func() (string, signer) {
		password := rand.Text()
		return password, func(_ time.Time, events ...object) hookRequest {
			login := base64.StdEncoding.EncodeToString([]byte("anyone:" + password))
			return hookRequest{toJSON(events[0]), []string{"Authorization", "Basic " + login}}
		}
	},
	idIn: func(h mail.Header) string { return h.Get("X-PM-Metadata-mailpool-id") },
	event: func(what, id, addr string) object {
		bounce := func(bounceType, reply string) object {
			return object{"RecordType": "Bounce", "Type": bounceType, "Email": addr, "Details": "smtp;" + reply}
		}
		event := map[string]object{
			arrived:      {"RecordType": "Delivery", "Recipient": addr, "Details": "250 OK"},
			noSuchUser:   bounce("HardBounce", noSuchUserReply),
			takenForSpam: bounce("HardBounce", spamReply),
			delayed:      bounce("Transient", delayReply),
			heldBack:     bounce("ManuallyDeactivated", noSuchUserReply),
			complained:   {"RecordType": "SpamComplaint", "Type": "SpamComplaint", "Email": addr},
			opened:       {"RecordType": "Open", "Recipient": addr},
		}[what]
		event["Metadata"] = object{"mailpool-id": id}
		return event
	},
}

var mailgun = provider{
	name:       "mailgun",
	accepted:   "250 Great success",
	retriedFor: 8 * time.Hour,
	newSecret: func() (string, signer) {
		key := rand.Text()
		return key, func(at time.Time, events ...object) hookRequest {
			token := rand.Text()
			signature := hex.EncodeToString(macOf([]byte(key), unixText(at)+token))
			proof := object{"timestamp": unixText(at), "token": token, "signature": signature}
			return hookRequest{body: toJSON(object{"signature": proof, "event-data": events[0]})}
		}
	},
	idIn: func(h mail.Header) string {
		return fmt.Sprint(decode[object](h.Get("X-Mailgun-Variables"))["mailpool-id"])
	},
	event: func(what, id, addr string) object {
		failed := func(severity, reason, reply string) object {
			outcome := object{"code": must(strconv.Atoi(reply[:3])), "message": reply[4:]}
			return object{"event": "failed", "severity": severity, "reason": reason, "delivery-status": outcome}
		}
		event := map[string]object{
			arrived:      {"event": "delivered"},
			noSuchUser:   failed("permanent", "bounce", noSuchUserReply),
			takenForSpam: failed("permanent", "bounce", spamReply),
			delayed:      failed("temporary", "generic", delayReply),
			heldBack:     failed("permanent", "suppress-bounce", noSuchUserReply),
			complained:   {"event": "complained"},
			opened:       {"event": "opened"},
		}[what]
		event["recipient"] = addr
		event["user-variables"] = object{"mailpool-id": id}
		return event
	},
}

var sendGrid = provider{
	name:       "sendgrid",
	accepted:   "250 Ok: queued as k3Jd-9xQ",
	providerID: "k3Jd-9xQ",
	retriedFor: 24 * time.Hour,
	newSecret: func() (string, signer) {
		key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
		public := base64.StdEncoding.EncodeToString(must(x509.MarshalPKIXPublicKey(key.Public())))
		return public, func(at time.Time, events ...object) hookRequest {
			body := toJSON(events) + "\r\n"
			digest := sha256.Sum256([]byte(unixText(at) + body))
			signature := must(ecdsa.SignASN1(rand.Reader, key, digest[:]))
			return hookRequest{body, []string{
				"X-Twilio-Email-Event-Webhook-Timestamp", unixText(at),
				"X-Twilio-Email-Event-Webhook-Signature", base64.StdEncoding.EncodeToString(signature),
			}}
		}
	},
	idIn: func(h mail.Header) string {
		return fmt.Sprint(decode[map[string]object](h.Get("X-SMTPAPI"))["unique_args"]["mailpool-id"])
	},
	event: func(what, id, addr string) object {
		event := map[string]object{
			arrived:      {"event": "delivered", "response": "250 OK"},
			noSuchUser:   {"event": "bounce", "type": "bounce", "status": "5.1.1", "reason": noSuchUserReply},
			takenForSpam: {"event": "bounce", "type": "bounce", "status": "5.7.1", "reason": spamReply},
			delayed:      {"event": "deferred", "response": delayReply},
			heldBack:     {"event": "dropped", "status": "5.0.0", "reason": "Bounced Address"},
			complained:   {"event": "spamreport"},
			opened:       {"event": "open"},
		}[what]
		event["email"] = addr
		event["mailpool-id"] = id
		event["timestamp"] = time.Now().Unix()
		event["sg_event_id"] = rand.Text()
		return event
	},
}

var resend = provider{
	name:       "resend",
	accepted:   "250 " + resendID,
	providerID: resendID,
	newSecret: func() (string, signer) {
		key := []byte(rand.Text())
		return "whsec_" + base64.StdEncoding.EncodeToString(key), func(at time.Time, events ...object) hookRequest {
			id, body := "msg_"+rand.Text(), toJSON(events[0])
			signature := base64.StdEncoding.EncodeToString(macOf(key, id+"."+unixText(at)+"."+body))
			return hookRequest{body, []string{
				"Svix-Id", id,
				"Svix-Timestamp", unixText(at),
				"Svix-Signature", "v1,b2xkZXIgc2VjcmV0 v1," + signature,
			}}
		}
	},
	idIn: func(h mail.Header) string { return h.Get("X-Mailpool-ID") },
	event: func(what, id, addr string) object {
		data := object{"to": []string{addr}, "headers": []object{{"name": "X-Mailpool-Id", "value": id}}}
		bounced := func(subtype, reply string) object {
			return object{"type": "Permanent", "subType": subtype, "diagnosticCode": []string{"smtp; " + reply}}
		}
		eventType := "email.bounced"
		switch what {
		case noSuchUser:
			data["bounce"] = bounced("General", noSuchUserReply)
		case takenForSpam:
			data["bounce"] = bounced("General", spamReply)
		case heldBack:
			data["bounce"] = bounced("Suppressed", noSuchUserReply)
		default:
			eventType = map[string]string{
				arrived:    "email.delivered",
				delayed:    "email.delivery_delayed",
				complained: "email.complained",
				opened:     "email.opened",
			}[what]
		}
		return object{"type": eventType, "data": data}
	},
}
