package queue

// Reason is a code for why a message waits, or why it ended other than as sent.
// A code never changes its meaning; more may be added.
type Reason string

// Why a message waits.
const (
	ReasonScheduled       Reason = "scheduled"        // its send_at is yet to come
	ReasonBacklog         Reason = "backlog"          // no worker has got to it yet
	ReasonDeferred        Reason = "deferred"         // an attempt failed, and another will follow
	ReasonRate            Reason = "rate"             // a rate of its model or server is used up
	ReasonConnectionCap   Reason = "connection_cap"   // every connection that its server allows is busy
	ReasonServerDown      Reason = "server_down"      // its server is unreachable, silent or hanging up
	ReasonServerThrottled Reason = "server_throttled" // its server has asked for a pause
	ReasonLoginRefused    Reason = "login_refused"    // its server refuses the credentials
	ReasonMisconfigured   Reason = "misconfigured"    // its server's settings do not work
	ReasonAccountRefused  Reason = "account_refused"  // its server refuses all of its model's mail
	ReasonPaused          Reason = "paused"           // an operator has paused its model
	ReasonStoreFailing    Reason = "store_failing"    // the store cannot be written, as on a full disk
	ReasonUnknownModel    Reason = "unknown_model"    // its model is not in the config
)

// Why a message ended.
const (
	ReasonRefused     Reason = "refused"     // a server refused it for good
	ReasonAttempts    Reason = "attempts"    // its attempts ran out
	ReasonInDoubt     Reason = "in_doubt"    // a server's last reply was lost
	ReasonUnsupported Reason = "unsupported" // none of its servers can carry it
	ReasonDamaged     Reason = "damaged"     // it cannot be read from the store, or put together
	ReasonExpired     Reason = "expired"     // its time ran out
	ReasonCancelled   Reason = "cancelled"   // it was withdrawn
	ReasonReplaced    Reason = "replaced"    // a later request with its key and replace has taken its place
	ReasonSuppressed  Reason = "suppressed"  // none of its recipients may be mailed
	ReasonClosed      Reason = "closed"      // the mailer closed, and the memory store with it
)
