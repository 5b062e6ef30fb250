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

If the key's file exists, it is left as it is, and its record is printed.`,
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
	cmd.Flags().StringVar(&selector, "selector", "mailpool", "the key's `NAME` in DNS")
	cmd.Flags().StringVar(&keyFile, "key-file", "", "the `FILE` for the private key (default SELECTOR.DOMAIN.pem)")
	cmd.Flags().StringVar(&keyDir, "key-dir", "", "put the key in this `DIR`, as a model's key_dir has it")
	cmd.MarkFlagsMutuallyExclusive("key-file", "key-dir")
	return cmd
}

// dkim ends by showing the config to write, of which keys is the part that says where the key is.
func (a *app) dkim(domain, selector, keyFile, keys string) error {
	did := "the key in %s is kept"
	signer, err := compose.LoadSigner(domain, selector, keyFile)
	if errors.Is(err, fs.ErrNotExist) {
		did, err = "wrote the private key to %s", writeKey(keyFile)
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
	fmt.Fprintf(a.stderr, did+". Publish that record, add this to each model, and run \"mailpool check --dns\":\n",
		keyFile)
	fmt.Fprintf(a.stderr, "  dkim: {selector: %s, %s}\n", selector, keys)
	return nil
}

func writeKey(path string) error {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return err
	}
	der, _ := x509.MarshalPKCS8PrivateKey(key) // it knows RSA
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(pem.Encode(file, &pem.Block{Type: "PRIVATE KEY", Bytes: der}), file.Close())
}
