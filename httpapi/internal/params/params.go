// Package params holds the parameters that routes share. huma reads an embedded
// struct only under an exported name, which in httpapi would be a promise.
package params

import (
	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine"
)

// Search selects messages.
type Search struct {
	Model string         `query:"model"`
	State mailpool.State `query:"state"`
	To    string         `query:"to" doc:"A recipient's whole address, in any letter case."`
	Part  string         `query:"q" doc:"Part of a recipient's address. A page of this search ends after two seconds, so it may be short or empty and still have a next."`
	Tag   string         `query:"tag"`
	Key   string         `query:"key"`
	Since string         `query:"since" example:"2027-01-01T09:00:00Z" doc:"Queued at this time or later. A date, or a time without a zone, is in UTC."`
	Until string         `query:"until" doc:"Queued before this time."`
	View  engine.View    `query:"view" enum:"waiting,undelivered,duplicates" hidden:"true"` // the dashboard's own
}
