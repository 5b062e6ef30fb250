// Package params holds the parameters that routes share. huma reads an embedded struct only if its name is
// exported, and an exported name in httpapi would be public API.
package params

import (
	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine"
)

// Search is the filters by which messages are listed and exported.
//
//nolint:lll // A struct tag cannot be broken.
type Search struct {
	Model string         `query:"model" doc:"Only the mail of this model."`
	State mailpool.State `query:"state" doc:"Only mail in this state."`
	To    string         `query:"to" doc:"Only mail to this whole address, in any letter case."`
	Part  string         `query:"q" doc:"Only mail to an address that contains this text. The search stops after two seconds, so a page may be short or empty and still have a next."`
	Tag   string         `query:"tag" doc:"Only mail with this tag."`
	Key   string         `query:"key" doc:"Only mail with this idempotency key."`
	Since string         `query:"since" example:"2027-01-01T09:00:00Z" doc:"Only mail queued at this time or later. A date, or a time without a zone, is in UTC."`
	Until string         `query:"until" doc:"Only mail queued before this time."`
	View  engine.View    `query:"view" enum:"waiting,undelivered,duplicates" hidden:"true"` // only for the dashboard
}
