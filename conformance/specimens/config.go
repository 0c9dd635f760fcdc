package specimens

import (
	"bytes"
	_ "embed"
	"strconv"
	"text/template"
)

//go:embed tillproof.yaml.tmpl
var configTemplate string

// Config returns the tillproof.yaml of the named specimen, or nil if there is none. The command is the
// shell words that reach [Main].
func Config(name, command string) []byte {
	s, ok := Find(name)
	if !ok {
		return nil
	}
	either := func(other bool, a, b string) string {
		if other {
			return b
		}
		return a
	}
	t := template.Must(template.New(name).Funcs(template.FuncMap{
		"command": func(verb string) string { return strconv.Quote(command + " " + verb + " " + name) },
	}).Parse(configTemplate))

	var out bytes.Buffer
	if err := t.Execute(&out, map[string]any{
		"About":        s.About,
		"Version":      either(s.shop.oldEvents, newVersion, oldVersion),
		"OtherVersion": either(s.shop.oldEvents, oldVersion, newVersion),
		"Events":       s.shop.events,
		"Catalog":      s.shop.catalog(),
		"Pack":         !s.shop.noPack,
		"Plans":        !s.shop.noPlans,
		"Login":        s.shop.login,
		"IntegerIDs":   s.shop.integerIDs,
		"WebhookOnly":  s.shop.webhookOnly,
		"Observers":    s.shop.observers(),
		"Renewal":      either(s.shop.resetAllowance, "add", "reset"),
		"PastDue":      either(s.shop.revokePastDue, "keep", "revoke"),
		"Refunds":      either(s.shop.fullRefundsOnly, "proportional", "full_only"),
		"Disputes":     either(s.shop.disputesOnLoss, "withdraw", "on_loss"),
	}); err != nil {
		panic(err) // The template and its data are both fixed.
	}
	return out.Bytes()
}
