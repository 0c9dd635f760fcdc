package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Statement is one SQL statement in which each use of a placeholder has become a parameter.
type Statement struct {
	SQL string
	// Params are the parameters' values, still to be expanded: "${account}", or "user-${account}"
	// for a string constant that held more than a placeholder.
	Params []string
}

var (
	// sqlToken matches what PostgreSQL reads as one piece, or the opening of a piece that can nest.
	sqlToken = regexp.MustCompile(`(?s)^(?:--[^\n]*|/\*|[eE]'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'|"[^"]*"|` +
		placeholder.String() + `|\$(?:[\pL_][\pL\d_]*)?\$|\$\d+|[\pL_](?:[\pL\d_]|\$[\pL\d_])*|.)`)
	commentEdge = regexp.MustCompile(`/\*|\*/`)
)

// Statements splits a script at its semicolons and turns placeholders into parameters.
func Statements(script string) ([]Statement, error) {
	var (
		statements []Statement
		sql        strings.Builder
		params     []string
		hasCode    bool
	)
	for rest := script + "\n;"; rest != ""; {
		token, err := nextToken(rest)
		if err != nil {
			return nil, err
		}
		rest = rest[len(token):]
		switch {
		case token == ";":
			if hasCode {
				statements = append(statements, Statement{strings.TrimSpace(sql.String()), params})
			}
			sql.Reset()
			params, hasCode = nil, false
			continue
		case strings.HasPrefix(token, "--") || strings.HasPrefix(token, "/*") || strings.TrimSpace(token) == "":
		case placeholder.MatchString(token):
			param, err := parameter(token)
			if err != nil {
				return nil, err
			}
			params = append(params, param)
			// The spaces keep it apart from a neighbour that touched the quotes.
			token, hasCode = fmt.Sprintf(" $%d ", len(params)), true
		default:
			hasCode = true
		}
		sql.WriteString(token)
	}
	if len(statements) == 0 {
		return nil, errors.New("there is no statement")
	}
	return statements, nil
}

func nextToken(text string) (string, error) {
	token := sqlToken.FindString(text)
	switch {
	case token == "'" || token == `"`:
		return "", fmt.Errorf("a %s is never closed", token)
	case token == "/*":
		for end, depth := 2, 1; ; {
			edge := commentEdge.FindStringIndex(text[end:])
			if edge == nil {
				return "", errors.New("a /* is never closed")
			}
			if end += edge[1]; text[end-1] == '*' {
				depth++
			} else if depth--; depth == 0 {
				return text[:end], nil
			}
		}
	case token[0] != '$' || placeholder.MatchString(token):
	case len(token) > 1 && strings.HasSuffix(token, "$"):
		body, _, closed := strings.Cut(text[len(token):], token)
		if !closed {
			return "", fmt.Errorf("a %s is never closed", token)
		}
		return token + body + token, nil
	default:
		return "", fmt.Errorf("found %.12q; write a placeholder as ${account}", strings.Fields(text)[0])
	}
	return token, nil
}

// parameter gives the value of a token that holds a placeholder.
func parameter(token string) (string, error) {
	name := placeholder.FindString(token)
	switch {
	case token == name:
		return token, nil
	case token[0] == '"':
		return "", fmt.Errorf("%s is in double quotes, which name a column; remove them", name)
	case token[0] == '$':
		return "", fmt.Errorf("%s is inside $$ quotes, where PostgreSQL takes no parameters; use plain statements", name)
	case token[0] != '\'' && strings.Contains(token, `\`):
		return "", fmt.Errorf("%s is in an E'…' string with escapes; join it on with ||", name)
	}
	return strings.ReplaceAll(token[strings.Index(token, "'")+1:len(token)-1], "''", "'"), nil
}
