package bounce

// This file makes reports from the parts that a provider gives. Their texts still need [Recipient.Tidied].

// Refusal is a failure that a provider calls permanent. It is hard only if the reply says that the address does not
// exist, since providers also call a refusal of the content permanent.
func Refusal(addr, status, reply string) Recipient {
	return Recipient{Address: envelopeForm(addr), Status: StatusIn(status), Reason: untyped(reply)}.classified("")
}

// SoftFailure is a failure that suppresses nobody, whatever its reply says.
func SoftFailure(addr, status, reply string) Recipient {
	return Recipient{Address: addr, Kind: Soft, Status: statusOf(StatusIn(status), reply), Reason: untyped(reply)}
}

// Delay is a failure after which the provider goes on trying.
func Delay(addr, status, reply string) Recipient {
	r := SoftFailure(addr, status, reply)
	r.Delayed = true
	return r
}

// NotSent is a mail that a provider never tried to deliver. That tells nothing new of the address.
func NotSent(provider, addr, why string) Recipient {
	return Recipient{Address: addr, Kind: Soft, Reason: "not sent: " + provider + " held it back (" + why + ")"}
}
