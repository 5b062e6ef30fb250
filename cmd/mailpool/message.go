package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/batch"
	"github.com/mailpool/mailpool/internal/charset"
	"github.com/mailpool/mailpool/internal/intake"
)

// messageFlags describe a message, to send and to render alike.
type messageFlags struct {
	mailpool.Message
	paramFile string
	params    []string
	attach    []string
}

func (f *messageFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.To, "to", nil, "an `ADDRESS`, or a list of them; repeatable")
	flags.StringArrayVar(&f.Cc, "cc", nil, "an `ADDRESS` to copy; repeatable")
	flags.StringArrayVar(&f.Bcc, "bcc", nil, "an `ADDRESS` to copy unseen; repeatable")
	flags.StringVar(&f.ReplyTo, "reply-to", "", "the `ADDRESS` for replies, in place of the model's")
	flags.StringArrayVar(&f.params, "param", nil, "a text param, as `KEY=VALUE`; repeatable")
	flags.StringVar(&f.paramFile, "params", "", "a JSON `FILE` of params, or - for standard input")
	flags.StringVar(&f.Subject, "subject", "", "`TEXT` in place of the model's subject")
	flags.StringVar(&f.Content, "content", "", "`TEXT` in place of the model's body")
	flags.BoolVar(&f.Fixed, "fixed", false, "use the model's fixed content, not its template")
	flags.StringVar(&f.Locale, "locale", "", "a `LOCALE` such as zh-CN, to pick a translation")
	flags.StringArrayVar(&f.attach, "attach", nil, "a `FILE` to attach; repeatable")
}

// build reads the files that the flags name.
func (f *messageFlags) build(flags *pflag.FlagSet, stdin io.Reader, model string) (mailpool.Message, error) {
	msg := f.Message
	if msg.Model = model; flags.Changed("content") && strings.TrimSpace(msg.Content) == "" {
		return msg, errors.New("--content is empty")
	}
	for _, path := range f.attach {
		file, err := batch.ReadAttachment(path)
		if err != nil {
			return msg, err
		}
		msg.Attachments = append(msg.Attachments, file)
	}
	if f.paramFile == "" && len(f.params) == 0 {
		return msg, nil
	}
	params, err := readParams(f.paramFile, stdin)
	if err != nil {
		return msg, err
	}
	for _, pair := range f.params {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" || !utf8.ValidString(pair) {
			return msg, fmt.Errorf("--param %q is not KEY=VALUE, in UTF-8", pair)
		}
		object, _ := json.Marshal(map[string]string{key: value}) // strings cannot fail
		params = batch.Overlay(params, object)
	}
	msg.Params = params
	return msg, nil
}

func readParams(path string, stdin io.Reader) (params json.RawMessage, err error) {
	switch path {
	case "":
		return nil, nil
	case "-":
		params, err = io.ReadAll(stdin)
	default:
		params, err = os.ReadFile(path)
	}
	if err == nil {
		params, _, err = transform.Bytes(charset.Decoder(unicode.UTF8), params)
	}
	if err != nil {
		return nil, fmt.Errorf("--params: %w", err)
	}
	lineAt := func(offset int) int { return 1 + bytes.Count(params[:offset], []byte("\n")) }
	if at := bytes.IndexRune(params, utf8.RuneError); at >= 0 {
		return nil, fmt.Errorf("%s:%d: the text is not UTF-8, as JSON must be", path, lineAt(at))
	}
	if err := intake.CheckJSON(params); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if intake.IsEmptyList(string(params)) {
		return json.RawMessage("{}"), nil
	}
	var object map[string]json.RawMessage
	err = json.Unmarshal(params, &object)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("%s:%d: not JSON: %w", path, lineAt(max(0, int(syntax.Offset)-1)), err)
	} else if object == nil {
		return nil, fmt.Errorf(`%s:1: params are a JSON object, such as {"name": "Ada"}`, path)
	}
	return params, nil
}
