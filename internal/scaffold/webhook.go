package scaffold

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

// The search is only for a good guess, so it stays quick in a huge folder.
const (
	maxFiles      = 5000
	maxSourceSize = 256 << 10
)

var (
	sourceTypes = strings.Fields(".js .mjs .cjs .ts .py .rb .php .go .java .kt .cs")
	notSources  = strings.Fields("node_modules vendor venv target build dist bin obj tmp test tests spec")

	// nextRoute matches the files of Next.js whose place is their URL.
	nextRoute   = regexp.MustCompile(`^(?:src/)?(?:app(/[\w/()-]+)/route|pages(/api/[\w/-]+?)(?:/index)?)\.[jt]s$`)
	routeGroup  = regexp.MustCompile(`/\([^/]*\)`)
	quotedRoute = regexp.MustCompile("(?i)(?:post|route|path|mapping|handle|handlefunc)[ (]+[\"'`](?:POST )?/?([\\w/-]*webhook[\\w/-]*)[\"'`]")
)

// findWebhook guesses the webhook's path from the project's routes, preferring one that names Stripe.
func findWebhook(project fs.FS) (best string) {
	seen := 0
	// What cannot be read is passed over.
	_ = fs.WalkDir(project, ".", func(name string, entry fs.DirEntry, err error) error {
		switch seen++; {
		case seen > maxFiles || strings.Contains(best, "stripe"):
			return fs.SkipAll
		case err != nil || name == ".":
		case entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || slices.Contains(notSources, entry.Name())):
			return fs.SkipDir
		case entry.Type().IsRegular() && slices.Contains(sourceTypes, path.Ext(name)):
			if info, err := entry.Info(); err == nil && info.Size() <= maxSourceSize {
				text, _ := fs.ReadFile(project, name)
				for _, route := range webhooksIn(name, string(text)) {
					if best == "" || strings.Contains(route, "stripe") {
						best = route
					}
				}
			}
		}
		return nil
	})
	return best
}

func webhooksIn(name, text string) (routes []string) {
	if match := nextRoute.FindStringSubmatch(name); match != nil && strings.Contains(text, "constructEvent") {
		return []string{routeGroup.ReplaceAllString(match[1]+match[2], "")}
	}
	for _, match := range quotedRoute.FindAllStringSubmatch(text, -1) {
		routes = append(routes, "/"+match[1])
	}
	return routes
}
