// The shapes of the service's answers, for `make typecheck`. No browser loads this file.
// Times are in RFC 3339.

/**
 * @typedef {"queued" | "sending" | "sent" | "partial" | "failed" | "unknown" | "expired" | "cancelled"} State
 * @typedef {{address: string, state: State | "suppressed", code: number, reply: string, delivered_at?: string}}
 *   Recipient
 * @typedef {{at: string, server: string, code: number, reply: string}} Attempt
 * @typedef {{at: string, address: string, kind: "hard" | "soft" | "complaint", status: string, reason: string}}
 *   Feedback
 */

/**
 * @typedef {object} Message queue.Status in Go
 * @property {string} id
 * @property {string} model
 * @property {State} state
 * @property {string} reason
 * @property {string} error
 * @property {string} subject
 * @property {string} key
 * @property {string} message_id
 * @property {string} [provider_id]
 * @property {number} attempts
 * @property {boolean} maybe_duplicate
 * @property {boolean} [dismissed]
 * @property {boolean} [erased]
 * @property {boolean} [kept] whether its content can be read
 * @property {number} [archives] how many of the last recipients only the model's bcc names
 * @property {string} [replaced_by]
 * @property {string} [resend_of]
 * @property {string} [retry_of]
 * @property {string} [retried_as]
 * @property {string} queued_at
 * @property {string} [due_at]
 * @property {string} [finished_at]
 * @property {string[]} [tags]
 * @property {Record<string, string>} [metadata]
 * @property {Recipient[]} recipients
 * @property {Attempt[]} [history]
 * @property {Feedback[]} [feedback]
 */

/**
 * @typedef {{filename: string, cid: string, size: number}} ShownFile
 */

/**
 * @typedef {object} ShownMail a mail in the inbox, or one that is kept
 * @property {string} from
 * @property {string} html
 * @property {string} text
 * @property {ShownFile[]} attachments
 * @property {Record<string, string>} images data: URLs, by cid
 */

/**
 * @typedef {object} Model engine.ModelOverview in Go
 * @property {string} name
 * @property {boolean} orphaned
 * @property {?{at: string, by: string}} paused
 * @property {string[]} servers
 * @property {string} via
 * @property {?{stopped: boolean, isolated: boolean, reason: string, example: ?Message}} hold
 * @property {number} waiting
 * @property {number} sending
 * @property {number} capacity
 * @property {string} [oldest]
 * @property {number} sent
 * @property {number} undelivered
 * @property {number} duplicates
 * @property {number} offered
 * @property {number} bounced
 * @property {number} complained
 * @property {number} sent_lately
 * @property {number} lost_lately
 * @property {Record<string, number>} refused
 * @property {number[]} throughput
 */

/**
 * @typedef {{name: string, address: string, health: string, untried: boolean, problem: string, retry_at?: string}}
 *   Server
 * @typedef {{name: string, healthy: boolean, problem: string, retry_at?: string}} Connection
 * @typedef {{model: string, kind: string, severity: string}} Concern
 */

/**
 * @typedef {object} Overview engine.Overview in Go
 * @property {string} now
 * @property {"stopped" | "partly_stopped" | "refusing" | "paused" | "late" | "flowing" | "quiet"} headline
 * @property {Concern[]} concerns
 * @property {string} [store_problem]
 * @property {Model[]} models
 * @property {Server[]} servers
 * @property {Message[]} failures
 * @property {number[]} steps
 * @property {(Connection & {backlog: number, gone?: boolean})[]} [webhooks]
 * @property {(Connection & {last_read?: string})[]} [mailboxes]
 */

/**
 * @typedef {object} Service
 * @property {string} now
 * @property {string} started
 * @property {boolean} durable
 * @property {number} retention in milliseconds
 * @property {boolean} store_away
 * @property {boolean} sandbox
 * @property {boolean} suppresses
 */

/**
 * @typedef {object} Session
 * @property {string} name
 * @property {boolean} known
 * @property {boolean} editor
 * @property {boolean} admin
 * @property {boolean} support whether it may find, read, retry and resend mail, as every admin may
 * @property {boolean} cancel
 * @property {boolean} full whether it has every model, whatever it may do with them
 * @property {boolean} inbox
 * @property {?string[]} test_to
 * @property {Service} [service] for admins and support
 */

/**
 * @typedef {object} Item one text that an editor can change
 * @property {string} name
 * @property {string} role
 * @property {string} text
 * @property {string} file
 * @property {string} [original] the item that this one translates
 * @property {string[]} models
 * @property {boolean} editable
 * @property {boolean} edited
 * @property {boolean} conflict
 * @property {{text: ?string, on: string, original?: string}} [draft] added by the page
 * @property {boolean} [stale] added by the page
 */

/**
 * @typedef {object} ModelPage what the editor shows of one model
 * @property {string} model
 * @property {string} from
 * @property {{name: string, kind: string, markdown: boolean}[]} models
 * @property {Item[]} items
 * @property {number} version
 * @property {string} revision
 * @property {boolean} read_only
 * @property {boolean} paused
 * @property {boolean} made_up
 * @property {[string, string][]} sample
 * @property {string[]} [variables]
 * @property {string[]} [warnings]
 * @property {boolean} markdown
 * @property {?string[]} own_brand the keys of the brand that the model overrules
 * @property {string} footer the item that has it, or would
 * @property {number} max_image in bytes
 */

/**
 * @typedef {object} Fault what is wrong with a text, and where
 * @property {string} [model]
 * @property {string} [locale]
 * @property {string} [file]
 * @property {number} [line]
 * @property {string} [kind]
 * @property {string} [about]
 * @property {string} [message]
 */

/**
 * @typedef {object} Preview a draft's mail, or why there is none
 * @property {string} [subject]
 * @property {string} [html]
 * @property {string} [text]
 * @property {Record<string, string>} [images]
 * @property {Fault} [fault]
 * @property {Fault[]} [hints]
 * @property {string[]} [variables]
 * @property {string[]} [locales]
 * @property {string[]} [warnings]
 * @property {boolean} [own_subject]
 * @property {{subject?: boolean, files?: string[], keys?: string[]}} [untranslated]
 */

/**
 * @typedef {{count: number, remaining: number, skipped?: number, in_doubt?: number, sending?: number}} BulkResult
 * @typedef {{address: string, reason: string, list?: string, since: string, detail?: string, message?: string}}
 *   Suppression
 * @typedef {Record<string, string>} Query the part of a page's address after the question mark
 * @typedef {{element: HTMLElement, show: (query: Query, signal: AbortSignal) => void}} Page
 */

export {};
