// Package scaffold writes a project's first tillproof.yaml.
package scaffold

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"text/template"
)

const configName = "tillproof.yaml"

//go:embed sdk tillproof.yaml.tmpl
var files embed.FS

// Init writes the config into dir, unless there is one, and tells the user what to do next.
// With no name it detects the stack.
func Init(dir, name string, out io.Writer) error {
	project := os.DirFS(dir)
	s, err := chooseStack(project, name)
	if err != nil {
		return err
	}
	s.Webhook = cmp.Or(findWebhook(project), "/stripe/webhook")
	var config bytes.Buffer
	if err := template.Must(template.ParseFS(files, "*.tmpl")).Execute(&config, s); err != nil {
		return err
	}
	f, err := os.OpenFile(filepath.Join(dir, configName), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists and was left as it is; move it away to start again", configName)
	}
	if err != nil {
		return err
	}
	if _, err := config.WriteTo(f); errors.Join(err, f.Close()) != nil {
		return errors.Join(fmt.Errorf("could not write %s", configName), err, os.Remove(f.Name()))
	}

	fmt.Fprintf(out, "Wrote %s for %s.\n\n1. Point your Stripe client at STRIPE_API_BASE when that is set", configName, s.title)
	if lines, err := files.ReadFile("sdk/" + s.sdk + ".txt"); err == nil {
		fmt.Fprintf(out, ":\n\n     %s\n", strings.ReplaceAll(strings.TrimSpace(string(lines)), "\n", "\n     "))
	} else {
		fmt.Fprintf(out, ".\n   To see the lines for an SDK, start again with --stack %s.\n", strings.Join(Stacks(), ", "))
	}
	fmt.Fprintf(out, `
   Verify webhooks with STRIPE_WEBHOOK_SECRET, and connect to DATABASE_URL.

2. Go through the lines marked EDIT in %s.

3. See that the wiring is right, and then run every check:

     tillproof check --only baseline
     tillproof check
`, configName)
	return nil
}
