package resendapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine/intake"
	"github.com/mailpool/mailpool/internal/template/values"
)

// maxBatch is Resend's limit too. A batch is held in memory whole, rendered, until all of it has been checked.
const maxBatch = 100

// ReadMail reads the body of POST /emails. The message's model is the one that its template names, or else model.
func ReadMail(body []byte, model string) (mailpool.Message, error) {
	object, err := parse(body)
	if err != nil {
		return mailpool.Message{}, err
	}
	return new(reader).mail(object, model)
}

// BatchItem is one mail of a batch, or what is wrong with it.
type BatchItem struct {
	Message mailpool.Message
	Err     error
}

// ReadBatch reads the body of POST /emails/batch. It fails only if the batch as a whole is wrong.
// A bad mail has its error in its item.
func ReadBatch(body []byte, model string) ([]BatchItem, error) {
	list, err := parse(body)
	if err != nil {
		return nil, err
	}
	var r reader
	var items []BatchItem
	err = r.list("a batch", list, func(_ string, object gjson.Result) error {
		if len(items) == maxBatch {
			message := fmt.Sprintf("a batch holds at most %d emails", maxBatch)
			return &Error{StatusCode: http.StatusRequestEntityTooLarge, Name: ValidationError, Message: message}
		}
		message, err := r.mail(object, model)
		if errors.Is(err, errTooManyValues) {
			return err
		}
		items = append(items, BatchItem{message, err})
		return nil
	})
	return items, err
}

// ReadUpdate reads the body of PATCH /emails/{id}, and returns the mail's new time.
func ReadUpdate(body []byte, id string) (sendAt time.Time, _ error) {
	object, err := parse(body)
	if err != nil {
		return sendAt, err
	}
	err = new(reader).object("the body", object, func(name string, value gjson.Result) error {
		switch {
		case name == "scheduled_at":
			return readTime(name, value, &sendAt)
		case name != "id": // the SDK for Go repeats the id in the body
			return unknownField(name)
		case value.Str != id:
			return invalid("id differs from the one in the path")
		}
		return nil
	})
	if err == nil && sendAt.IsZero() {
		return sendAt, missing("scheduled_at")
	}
	return sendAt, err
}

func (r *reader) mail(object gjson.Result, model string) (mailpool.Message, error) {
	var msg mailpool.Message
	err := r.object("an email", object, func(name string, value gjson.Result) error {
		return r.setField(&msg, name, value)
	})
	if err != nil {
		return msg, err
	}
	if err := checkRequired(&msg); err != nil {
		return msg, err
	}
	// Setting the content and its type keeps the model's template and Markdown from being used.
	switch {
	case msg.Model != "":
	case isBlank(msg.Content):
		msg.Content = msg.Text
		msg.ContentType = "text/plain"
		msg.Text = ""
	default:
		msg.ContentType = "text/html"
	}
	msg.Model = cmp.Or(msg.Model, model)
	return msg, nil
}

// checkRequired checks that a mail has its required fields. At this point Model is set only if the request names a
// template.
func checkRequired(msg *mailpool.Message) error {
	hasTemplate := msg.Model != ""
	switch {
	case isBlank(strings.Join(msg.To, "")):
		return missing("to")
	case hasTemplate && (msg.Content != "" || msg.Text != ""):
		return invalid("template does not go with html or text")
	case hasTemplate:
		return nil
	case msg.From == "":
		return missing("from")
	case msg.Subject == "":
		return missing("subject")
	case isBlank(msg.Content) && isBlank(msg.Text):
		return missing("one of html, text and template")
	}
	return nil
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

func (r *reader) setField(msg *mailpool.Message, name string, value gjson.Result) error {
	switch name {
	case "from":
		return readString(name, value, &msg.From)
	case "to":
		return r.addresses(name, value, &msg.To)
	case "cc":
		return r.addresses(name, value, &msg.Cc)
	case "bcc":
		return r.addresses(name, value, &msg.Bcc)
	case "reply_to":
		var list []string
		err := r.addresses(name, value, &list)
		msg.ReplyTo = strings.Join(list, ", ")
		return err
	case "subject":
		return readString(name, value, &msg.Subject)
	case "html":
		return readString(name, value, &msg.Content)
	case "text":
		return readString(name, value, &msg.Text)
	case "scheduled_at":
		return readTime(name, value, &msg.SendAt)
	case "headers":
		return r.headers(msg, value)
	case "template":
		return r.template(msg, value)
	case "tags":
		return r.list(name, value, func(path string, tag gjson.Result) error { return r.addTag(msg, path, tag) })
	case "attachments":
		return r.list(name, value, func(path string, object gjson.Result) error {
			file, err := r.attachment(path, object)
			msg.Attachments = append(msg.Attachments, file)
			return err
		})
	case "topic_id":
		return invalid("topic_id is not supported; send as a model that has a list")
	default:
		return unknownField(name)
	}
}

func (r *reader) addresses(path string, value gjson.Result, into *[]string) error {
	add := func(path string, item gjson.Result) error {
		var text string
		err := readString(path, item, &text)
		*into = append(*into, text)
		return err
	}
	if value.IsArray() {
		return r.list(path, value, add)
	}
	return add(path, value)
}

func (r *reader) headers(m *mailpool.Message, object gjson.Result) error {
	m.Headers = map[string]string{}
	return r.object("headers", object, func(name string, value gjson.Result) error {
		var text string
		err := readScalar("headers."+name, value, &text)
		m.Headers[strings.Clone(name)] = text
		return err
	})
}

func (r *reader) template(msg *mailpool.Message, object gjson.Result) error {
	err := r.object("template", object, func(name string, value gjson.Result) error {
		switch {
		case name == "id":
			return readString("template.id", value, &msg.Model)
		case name != "variables":
			return unknownField("template." + name)
		case value.IsObject():
			msg.Params = json.RawMessage(value.Raw)
		case !intake.IsEmptyList(value.Raw):
			return invalid("template.variables must be an object")
		}
		return nil
	})
	if err == nil && msg.Model == "" {
		return missing("template.id")
	}
	return err
}

// addTag makes one of Resend's tags an entry in the message's metadata. If there is room, it also
// becomes the tag NAME:VALUE, since mail can be searched by its tags and not by its metadata.
func (r *reader) addTag(msg *mailpool.Message, path string, object gjson.Result) error {
	var tag Tag
	err := r.object(path, object, func(name string, value gjson.Result) error {
		switch name {
		case "name":
			return readString(path+".name", value, &tag.Name)
		case "value":
			return readScalar(path+".value", value, &tag.Value)
		default:
			return unknownField(path + "." + name)
		}
	})
	_, repeated := msg.Metadata[tag.Name]
	switch {
	case err != nil:
		return err
	case tag.Name == "":
		return missing(path + ".name")
	case repeated:
		return invalid("%s.name %.40q is that of an earlier tag", path, tag.Name)
	case msg.Metadata == nil:
		msg.Metadata = map[string]string{}
	}
	msg.Metadata[tag.Name] = tag.Value
	searchable := tag.Name + ":" + tag.Value
	if len(msg.Tags) < intake.MaxTags && intake.CheckTag(searchable) == nil {
		msg.Tags = append(msg.Tags, searchable)
	}
	return nil
}

func readTime(path string, value gjson.Result, into *time.Time) error {
	var text string
	err := readString(path, value, &text)
	if text == "" {
		return err
	}
	at, ok := values.ParseTime(text, time.UTC)
	if !ok || !at.HasDate || !at.HasZone {
		return invalid("%s %.40q is not an ISO 8601 time with a zone, such as 2027-01-01T09:00:00Z; "+
			"times in words are not supported", path, text)
	}
	*into = at.Time
	return nil
}
