package main

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mailpool/mailpool/internal/mime/compose"
)

func (a *app) dkimCommand() *cobra.Command {
	var selector, keyFile, keyDir string
	cmd := &cobra.Command{
		Use:   "dkim DOMAIN",
		Short: "Make a DKIM key, and print the DNS record to publish",
		Long: `Make a DKIM key, and print the DNS record to publish.

If the key's file already exists, the key is kept and its record is printed.
Publish the record, add the printed dkim setting to each model, and then run
"mailpool check --dns".`,
		Example: `  mailpool dkim example.com
  mailpool dkim customer.example --key-dir keys`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			domain := strings.ToLower(strings.TrimSuffix(args[0], "."))
			if keyDir == "" {
				keyFile = cmp.Or(keyFile, selector+"."+domain+".pem")
				return a.dkim(domain, selector, keyFile, fmt.Sprintf("domain: %s, key_file: %q", domain, keyFile))
			}
			keyFile = filepath.Join(keyDir, compose.DomainOf(domain)+".pem")
			return a.dkim(domain, selector, keyFile, fmt.Sprintf("key_dir: %q", keyDir))
		},
	}
	cmd.Flags().StringVar(&selector, "selector", "mailpool", "the `NAME` under which the key is published in DNS")
	cmd.Flags().StringVar(&keyFile, "key-file", "", "write the private key to `FILE` (default SELECTOR.DOMAIN.pem)")
	cmd.Flags().StringVar(&keyDir, "key-dir", "", "write the private key to `DIR`/DOMAIN.pem, for a model's key_dir")
	cmd.MarkFlagsMutuallyExclusive("key-file", "key-dir")
	return cmd
}

// dkim makes the key unless it exists, and prints its DNS record and the config to write. keySetting is the part of
// that config which says where the key is.
func (a *app) dkim(domain, selector, keyFile, keySetting string) error {
	action := "the key in %s is kept"
	signer, err := compose.LoadSigner(domain, selector, keyFile)
	if errors.Is(err, fs.ErrNotExist) {
		action = "wrote the private key to %s"
		err = writeKey(keyFile)
		if err == nil {
			signer, err = compose.LoadSigner(domain, selector, keyFile)
		}
	}
	if err != nil {
		return err
	}
	name, kind, key := signer.Record()
	var quoted []string
	// One string of a record holds at most 255 bytes.
	for text := range slices.Chunk([]byte("v=DKIM1; k="+kind+"; p="+key), 255) {
		quoted = append(quoted, `"`+string(text)+`"`)
	}
	fmt.Fprintf(a.stdout, "%s. IN TXT %s\n", name, strings.Join(quoted, " "))
	fmt.Fprintf(a.stderr, action+". Publish that record, add this to each model, and run \"mailpool check --dns\":\n",
		keyFile)
	fmt.Fprintf(a.stderr, "  dkim: {selector: %s, %s}\n", selector, keySetting)
	return nil
}

func writeKey(path string) error {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return err
	}
	der, _ := x509.MarshalPKCS8PrivateKey(key) // this cannot fail for an RSA key
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(pem.Encode(file, &pem.Block{Type: "PRIVATE KEY", Bytes: der}), file.Close())
}
