package setup

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/feedback/unsubscribe"
	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/mime/compose"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/template/render"
)

// ErrTemplate is exported and documented by the root package.
var ErrTemplate = errors.New("template error")

// TemplateError marks err as an ErrTemplate.
func TemplateError(err error) error { return fmt.Errorf("%w: %w", ErrTemplate, err) }

// Model is what a send needs of its model, worked out once.
type Model struct {
	config.Model
	Renderer *render.Renderer
	Keys     compose.Keys
	Domain   string // the sender's, for Message-IDs
	Limits   store.Limits
	Origin   uint32            // see [store.Entry.Origin]
	Archives []address.Address // its bcc
	// Fixed is the mail with the model's content. Plain fixed sends all share
	// it, and other sends start from a copy.
	Fixed *store.Mail
	Rules compose.Rules // for ready-made mail
}

// FromAs returns the From header, with another name.
func (m *Model) FromAs(name string) string {
	return address.FormatList([]address.Address{{Name: name, Addr: m.Rules.From.Addr}})
}

// Variables returns the params that a caller is to give.
func (m *Model) Variables() []string {
	isUnsubscribeLink := func(name string) bool { return m.List != "" && name == unsubscribe.Param }
	return slices.DeleteFunc(m.Renderer.Inspect().Variables, isUnsubscribeLink)
}

func newModel(
	modelConfig config.Model,
	cfg config.Config,
	opts Options,
	files *render.Scan,
	dirs keyDirs,
) (*Model, error) {
	from, fromErr := address.Parse(modelConfig.From)
	replyTo, replyToErr := address.ParseList(modelConfig.ReplyTo)
	sender, senderErr := address.Parse(modelConfig.EnvelopeFrom)
	archives, archivesErr := address.ParseList(strings.Join(modelConfig.Bcc, ";"))
	if err := errors.Join(fromErr, replyToErr, senderErr, archivesErr); err != nil {
		return nil, err
	}
	settings := modelConfig
	var unsubscribeParam string
	if modelConfig.List != "" {
		// The default link does not work. Each send replaces it with the recipient's own.
		deadLink := unsubscribe.New(cfg.Unsubscribe.URL).URL(unsubscribe.TestToken)
		unsubscribeParam = unsubscribe.Param
		settings.Params = map[string]any{unsubscribe.Param: deadLink}
		maps.Copy(settings.Params, modelConfig.Params)
	}
	renderer, err := render.New(settings, render.Options{
		FS:      opts.FS,
		Dir:     cfg.Dir,
		Root:    cfg.TemplateRoot,
		Private: config.PrivateFiles(cfg),
		Funcs:   opts.Funcs,
		Logger:  opts.Logger,
		Scan:    files,

		UnsubscribeParam: unsubscribeParam,
	})
	if err != nil {
		return nil, TemplateError(err)
	}
	keys, err := dirs.keysOf(modelConfig.DKIM)
	if err != nil {
		return nil, err
	}
	rules := compose.Rules{
		From:     from,
		ReplyTo:  address.FormatList(replyTo),
		Headers:  MergeHeaders(nil, modelConfig.Headers),
		Encoding: modelConfig.Encoding,
		HasKey:   keys.Dir.Has,
	}
	for _, text := range modelConfig.Senders {
		pattern, _ := address.ParsePattern(text) // it has been checked
		rules.Senders = append(rules.Senders, pattern)
	}
	return &Model{
		Model:    modelConfig,
		Renderer: renderer,
		Keys:     keys,
		Archives: archives,
		Rules:    rules,
		Origin:   originOf(modelConfig, cfg),
		Domain:   from.Addr[strings.LastIndexByte(from.Addr, '@')+1:],
		Limits: store.Limits{
			Entries:      *modelConfig.Queue,
			Scheduled:    *modelConfig.Scheduled,
			Bytes:        *modelConfig.QueueBytes,
			PerRecipient: modelConfig.PerRecipient,
		},
		Fixed: &store.Mail{
			From:         address.FormatList([]address.Address{from}),
			ReplyTo:      rules.ReplyTo,
			EnvelopeFrom: sender.Addr,
			Headers:      rules.Headers,
			ContentType:  config.SentType(modelConfig.ContentType),
			Body:         modelConfig.Content,
			AutoText:     modelConfig.TextPart == config.TextPartAuto,
			InlineCSS:    modelConfig.InlineCSS,
		},
	}, nil
}

// MergeHeaders returns base with the extra headers, which replace any of the same name in any letter case.
func MergeHeaders(base []store.Header, extra map[string]string) []store.Header {
	merged := slices.Clone(base)
	for _, name := range slices.Sorted(maps.Keys(extra)) {
		merged = slices.DeleteFunc(merged, func(h store.Header) bool { return strings.EqualFold(h.Name, name) })
		merged = append(merged, store.Header{Name: name, Value: extra[name]})
	}
	return merged
}

// Overlaid returns a copy of the model with an overlay applied. If content is not empty, it replaces the model's.
func (m Model) Overlaid(o render.Overlay, content string) (_ *Model, err error) {
	m.Renderer, err = m.Renderer.Overlaid(o)
	if err != nil {
		return nil, err
	}
	m.Subject = o.Subject
	m.setContent(content)
	return &m, nil
}

func (m *Model) setContent(content string) {
	if content != "" && content != m.Content {
		fixed := *m.Fixed
		fixed.Body = content
		m.Fixed = &fixed
		m.Content = content
	}
}

// reworded returns a copy of the model with the subject and content of edited. To remove
// either takes a reload, since other keys may depend on it.
func (m Model) reworded(edited config.Model) (*Model, error) {
	m.setContent(edited.Content)
	if edited.Subject != "" && edited.Subject != m.Subject && m.SubjectTemplate == "" {
		if err := m.Renderer.SetSubject(edited.Subject); err != nil {
			return &m, TemplateError(err)
		}
		m.Subject = edited.Subject
	}
	return &m, nil
}
