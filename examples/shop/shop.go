// Package shop is a shop's mail in Markdown and FreeMarker, in English and Chinese.
// "mailpool demo" sends it, and "mailpool init" writes a copy to start from.
//
// Each template holds a character beyond ASCII, so that an editor sees that it is UTF-8 and keeps it so.
package shop

import "embed"

// Files holds mailpool.xml, templates, and sample params for each model.
//
//go:embed mailpool.xml templates params
var Files embed.FS
