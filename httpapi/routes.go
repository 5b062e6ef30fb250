package httpapi

import (
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
)

// addRoutes registers every route but the public ones, which are in public.go, and those of Resend's API.
func (h *Handler) addRoutes() error {
	api := humago.New(h.mux, apiConfig())
	h.addMessageRoutes(api)
	h.addKeptMailRoutes(api)
	h.addQueueRoutes(api)
	h.addContentRoutes(api)
	h.addFeedbackRoutes(api)
	h.addStatusRoutes(api)
	h.addDashboardRoutes(api)
	if h.metrics != nil {
		h.mux.Handle("GET /metrics", h.guard(fullAdmin, h.metrics))
	}
	describeWebhooks(api)
	document, err := serveDocument(api)
	if err != nil {
		return err
	}
	h.mux.Handle("GET /openapi.json", h.guard(visitor, document))
	h.mux.Handle("GET /{$}", h.guard(visitor, http.HandlerFunc(serveDashboard)))
	h.mux.Handle("GET /assets/{file...}", h.guard(visitor, http.HandlerFunc(serveDashboard)))
	h.mux.HandleFunc("/", h.unrouted)
	return nil
}

func (h *Handler) addMessageRoutes(api huma.API) {
	message, batch := requestSchemas(api)
	add(h, api, h.send, route{
		pattern: "POST /v1/messages",
		needs:   sender,
		body:    message,
		status:  http.StatusAccepted,
		id:      "sendMessage",
		summary: "Send a message",
		description: "Renders the message, queues it and returns its id. It does not wait for the mail server. " +
			"Give an idempotency key to make the request safe to repeat.",
	})
	add(h, api, h.sendBatch, route{
		pattern: "POST /v1/messages/batch",
		needs:   sender,
		body:    batch,
		id:      "sendBatch",
		summary: "Send several messages",
		description: "Queues up to 1,000 messages. Each succeeds or fails on its own, and has an id or an error in " +
			"the response.",
	})
	add(h, api, h.status, route{
		pattern:  "GET /v1/messages/{id}",
		needs:    reader,
		longPoll: true,
		id:       "getMessage",
		summary:  "Get a message's status",
		description: "With wait, the response comes as soon as the message's state is final, or when the time is " +
			"up.",
	})
	add(h, api, h.list, route{
		pattern: "GET /v1/messages",
		needs:   support,
		id:      "listMessages",
		summary: "List messages",
		description: "Returns a page of the messages that match the filters, newest first. Pass next as cursor " +
			"until a page has no next.",
	})
	h.addExport(api, route{
		pattern:     "GET /v1/messages/export",
		needs:       admin,
		id:          "exportMessages",
		summary:     "Export messages as CSV",
		description: "Returns every message that matches the filters.",
	})
	add(h, api, h.retry, route{
		pattern: "POST /v1/messages/{id}/retry",
		needs:   support,
		status:  http.StatusAccepted,
		id:      "retryMessage",
		summary: "Retry a message",
		description: "Queues a new message for the recipients that a failed, partial, unknown or expired message " +
			"did not reach, and returns its id.",
	})
	add(h, api, h.cancel, route{
		pattern: "DELETE /v1/messages/{id}",
		needs:   canceller,
		id:      "cancelMessage",
		summary: "Cancel a queued message",
		description: "Returns the message's new status. Its state is cancelled, or unknown if an earlier attempt " +
			"may have arrived.",
	})
}

func (h *Handler) addKeptMailRoutes(api huma.API) {
	add(h, api, h.content, route{
		pattern: "GET /v1/messages/{id}/content",
		needs:   support,
		id:      "getMessageContent",
		summary: "Get a message's content",
		description: "Returns the subject, bodies and attachments. They are kept only if the message's model has " +
			"the keep setting; otherwise the response is 404.",
	})
	h.addEML(api, route{
		pattern: "GET /v1/messages/{id}/eml",
		needs:   support,
		id:      "getMessageEML",
		summary: "Download a message as an .eml file",
		description: "Returns the whole of a kept message, without its DKIM signature. If its content is not kept, " +
			"the response is 404.",
	})
	add(h, api, h.resend, route{
		pattern:        "POST /v1/messages/{id}/resend",
		needs:          support,
		body:           schemaOf[resendRequest](api),
		bodyIsOptional: true,
		status:         http.StatusAccepted,
		id:             "resendMessage",
		summary:        "Send a kept message again",
		description: "Queues a new message with the same content, to the same recipients or to one other address, " +
			"and returns its id. The original must have ended, and its content must be kept.",
	})
}

func (h *Handler) addQueueRoutes(api huma.API) {
	add(h, api, h.retryAll, route{
		pattern: "POST /v1/messages/retry",
		needs:   admin,
		body:    schemaOf[filter](api),
		id:      "retryMessages",
		summary: "Retry the messages that match a filter",
		description: "Retries failed and partial messages, or unknown or expired ones if state names that. At " +
			"least one filter is required. One request stops after 20 seconds, or at a full queue. Repeat " +
			"it while remaining is above 0, with until no later than the first request.",
	})
	add(h, api, h.cancelAll, route{
		pattern: "POST /v1/messages/cancel",
		needs:   canceller,
		body:    schemaOf[filter](api),
		id:      "cancelMessages",
		summary: "Cancel the queued messages that match a filter",
		description: "At least one filter is required. Mail that is being sent at that moment is not cancelled. " +
			"One request stops after 20 seconds. Repeat it while remaining is above 0.",
	})
	add(h, api, h.erase, route{
		pattern: "POST /v1/erase",
		needs:   fullAdmin,
		body:    schemaOf[erasure](api),
		id:      "eraseAddress",
		summary: "Erase a person's address and mail",
		description: "Cancels the mail that waits for the address. In every message to the address, it drops the " +
			"content, and blanks the address, the subject and the replies. This cannot be undone.",
	})
	add(h, api, h.pause, route{
		pattern:     "POST /v1/models/{name}/pause",
		needs:       admin,
		id:          "pauseModel",
		summary:     "Pause a model",
		description: "The model still accepts mail, but sends none until it is resumed.",
	})
	add(h, api, h.resume, route{
		pattern: "POST /v1/models/{name}/resume",
		needs:   admin,
		id:      "resumeModel",
		summary: "Resume a paused model",
	})
	add(h, api, h.wake, route{
		pattern: "POST /v1/servers/{name}/wake",
		needs:   fullAdmin,
		id:      "wakeServer",
		summary: "Try a mail server again now",
		description: "After a server fails, mailpool waits before it tries that server again. This ends the wait, " +
			"in every process.",
	})
}

func (h *Handler) addContentRoutes(api huma.API) {
	add(h, api, inWorkspace(h, listContent), route{
		pattern: "GET /v1/content",
		needs:   editor,
		id:      "listContent",
		summary: "List the texts that can be edited",
		description: "Returns the current version, and the templates, message files, subjects and fixed contents " +
			"of the token's models. Each of these is an item.",
	})
	add(h, api, inWorkspace(h, h.publish), route{
		pattern: "POST /v1/content",
		needs:   editor,
		body:    schemaOf[publishRequest](api),
		status:  http.StatusCreated,
		id:      "publishContent",
		summary: "Publish edits",
		description: "Publishes the changes as a new version. If no text differs, there is no new version, and the " +
			"status is 200.",
	})
	add(h, api, inWorkspace(h, h.sendTest), route{
		pattern:     "POST /v1/content/test",
		needs:       editor,
		body:        schemaOf[testRequest](api),
		status:      http.StatusAccepted,
		id:          "testContent",
		summary:     "Send a test of unpublished edits",
		description: "Renders a model with the changes, and queues the mail, marked as a test.",
	})
	add(h, api, inWorkspace(h, listVersions), route{
		pattern:     "GET /v1/content/versions",
		needs:       editor,
		id:          "listVersions",
		summary:     "List the published versions",
		description: "Returns who changed what, and when, newest first.",
	})
	add(h, api, inWorkspace(h, showVersion), route{
		pattern:     "GET /v1/content/versions/{version}",
		needs:       editor,
		id:          "getVersion",
		summary:     "Get the changes in a version",
		description: "Returns each changed item's text before and after the version.",
	})
	add(h, api, inWorkspace(h, h.revert), route{
		pattern: "POST /v1/content/revert",
		needs:   editor,
		body:    schemaOf[revertRequest](api),
		status:  http.StatusCreated,
		id:      "revertContent",
		summary: "Go back to an earlier version, or undo one",
		description: "Publishes the earlier texts of the token's items as a new version. If no text differs, there " +
			"is no new version, and the status is 200.",
	})
}

func (h *Handler) addFeedbackRoutes(api huma.API) {
	add(h, api, h.events, route{
		pattern: "GET /v1/events",
		needs:   sender,
		id:      "listEvents",
		summary: "List events",
		description: "Returns the events of the token's models that come after the cursor, oldest first. If events " +
			"are turned off, the response is 404.",
	})
	add(h, api, h.suppressions, route{
		pattern: "GET /v1/suppressions",
		needs:   support,
		id:      "listSuppressions",
		summary: "List suppressed addresses",
		description: "Returns who is not mailed, and why, newest first. A token that is limited to some models " +
			"must give a whole address.",
	})
	add(h, api, h.suppress, route{
		pattern:     "POST /v1/suppressions",
		needs:       fullSupport,
		body:        schemaOf[newSuppression](api),
		id:          "addSuppression",
		summary:     "Suppress an address",
		description: "Stops mail to the address, or only the mail of one list.",
	})
	add(h, api, h.removeSuppressions, route{
		pattern: "DELETE /v1/suppressions/{address}",
		needs:   fullSupport,
		id:      "removeSuppressions",
		summary: "Remove an address's suppressions",
		description: "Removes all of them, unless reason or list names one. If there is none to remove, the " +
			"response is 404.",
	})
	add(h, api, h.takeFeedback, route{
		pattern:   "POST /v1/feedback",
		needs:     reporter,
		body:      schemaOf[feedbackReport](api),
		takesMail: true,
		id:        "addFeedback",
		summary:   "Report a bounce, a complaint or a delivery",
		description: "The body is a report in JSON, or the bounce or complaint itself as a mail. A report counts " +
			"only if it is about mail that was sent from here.",
	})
}

func (h *Handler) addStatusRoutes(api huma.API) {
	add(h, api, h.models, route{
		pattern: "GET /v1/models",
		needs:   reader,
		id:      "listModels",
		summary: "List the models that the token may use",
	})
	add(h, api, h.stats, route{
		pattern: "GET /v1/stats",
		needs:   admin,
		id:      "getStats",
		summary: "Get the state of the queues and servers",
	})
	add(h, api, h.alive, route{
		pattern: "GET /healthz",
		needs:   anyone,
		id:      "checkAlive",
		summary: "Check that the service is running",
	})
	add(h, api, h.ready, route{
		pattern: "GET /readyz",
		needs:   anyone,
		id:      "checkReady",
		summary: "Check that the service accepts mail",
		description: "Succeeds until shutdown begins. An outage of a mail server does not make it fail, since mail " +
			"is queued meanwhile.",
	})
}

// addDashboardRoutes registers the routes that only the dashboard uses. They are not in the OpenAPI document.
func (h *Handler) addDashboardRoutes(api huma.API) {
	anyJSON := &huma.Schema{} // it only says that the route takes a body
	add(h, api, h.session, route{pattern: "GET /dashboard/session", needs: visitor})
	add(h, api, h.overview, route{pattern: "GET /dashboard/overview", needs: admin})
	add(h, api, h.interpret, route{pattern: "GET /dashboard/meaning", needs: support})
	add(h, api, h.dismiss, route{pattern: "POST /dashboard/messages/{id}/dismiss", needs: admin})
	add(h, api, h.suppressedNow, route{pattern: "GET /dashboard/messages/{id}/suppressed", needs: support})
	add(h, api, h.keptMail, route{pattern: "GET /dashboard/messages/{id}/mail", needs: support})
	h.addKeptFile(api, route{pattern: "GET /dashboard/messages/{id}/mail/{index}", needs: support})
	add(h, api, h.recentHistory, route{pattern: "GET /dashboard/history", needs: admin})
	add(h, api, inWorkspace(h, h.modelPage), route{pattern: "GET /dashboard/content", needs: editor})
	add(h, api, inWorkspace(h, preview), route{pattern: "POST /dashboard/preview", needs: editor, body: anyJSON})
	add(h, api, inWorkspace(h, review), route{pattern: "POST /dashboard/review", needs: editor, body: anyJSON})
	add(h, api, nameUpload, route{pattern: "POST /dashboard/upload", needs: editor, body: anyJSON})
	add(h, api, h.testOutcome, route{pattern: "GET /dashboard/tests/{id}", needs: editor})
	if h.inbox != nil {
		add(h, api, h.arrivals, route{pattern: "GET /dashboard/inbox", needs: fullAdmin})
		add(h, api, h.arrival, route{pattern: "GET /dashboard/inbox/{seq}", needs: fullAdmin})
		h.mux.Handle("GET /dashboard/inbox/{seq}/{part}", h.guard(fullAdmin, http.HandlerFunc(h.serveArrival)))
	}
}
