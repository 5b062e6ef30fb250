package httpapi

import (
	"strings"
	"testing"
)

func TestEveryRouteRefusesWhatItWouldPassOver(t *testing.T) {
	s := start(t, setup{})
	fill := strings.NewReplacer("{id}", "x", "{name}", "x", "{version}", "1", "{address}", gone)
	for path, operations := range s.spec.Paths {
		if !strings.HasPrefix(path, "/v1/") {
			continue
		}
		for method := range operations {
			request := strings.ToUpper(method) + " " + fill.Replace(path)
			if path == "/v1/feedback" { // its body may be a mail
				s.do(adminToken, request+"?email=a", "", "Content-Type", "message/rfc822").want(422)
			}
			s.do(adminToken, request+"?email=a@example.com", "").wantProblem(422, "invalid_request")
			s.do(adminToken, request, `{"email": "a@example.com"}`).want(422)
		}
	}
}

func TestAFilterIsNeverEmptyOrRepeated(t *testing.T) {
	s := start(t, setup{})
	for _, query := range []string{"to=", "to", "to=%20", "tag=a&tag=b", "tag=a;to=b", "cursor=&cursor="} {
		s.do(adminToken, "GET /v1/messages?"+query, "").wantProblem(422, "invalid_request")
	}
	s.do(adminToken, "POST /v1/messages/cancel", `{"tag": "a", "tag": "b"}`).wantProblem(422, "invalid_request")
	s.do(adminToken, "GET /v1/messages?cursor=", "").want(200)
	s.do("", "GET /healthz?from=balancer", "").want(200)
}

func TestARetryTakesNoNewAddress(t *testing.T) {
	s := start(t, setup{})
	retry := "POST /v1/messages/" + s.outcome(s.send(welcome(gone))).ID + "/retry"
	for _, body := range []string{`{"to": "new@example.com"}`, "to=new@example.com"} {
		s.do(adminToken, retry, body).wantProblem(422, "invalid_request")
	}
	ids := s.stored()
	if len(ids) != 1 {
		t.Errorf("the store has %v", ids)
	}
	s.do(adminToken, retry, "{}").want(202)
}
