package stripesim

import (
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	maxFormDepth = 10
	maxFormPairs = 20_000
)

// A node is a value of Stripe's form encoding: text, or a hash. An array is a hash of indexes.
type node struct {
	text     string
	children map[string]*node
}

// parseForm reads pairs such as a[b][0]=c and a[]=c into a tree.
func parseForm(encoded string) (*node, error) {
	if strings.Count(encoded, "&") >= maxFormPairs {
		return nil, invalid("", "A request may have at most %d parameters.", maxFormPairs)
	}
	root := &node{children: map[string]*node{}}
	for pair := range strings.SplitSeq(encoded, "&") {
		if pair == "" {
			continue
		}
		rawKey, rawValue, _ := strings.Cut(pair, "=")
		key, keyErr := url.QueryUnescape(rawKey)
		value, valueErr := url.QueryUnescape(rawValue)
		if keyErr != nil || valueErr != nil || !utf8.ValidString(key) || !utf8.ValidString(value) {
			return nil, invalid("", "Invalid request: the parameter %.80q is not URL-encoded UTF-8.", rawKey)
		}
		path, ok := splitKey(key)
		if !ok || !root.set(path, value) {
			return nil, invalid("", "Invalid request: the parameter %.80q is malformed, or conflicts with another.", key)
		}
	}
	return root, nil
}

func splitKey(key string) (path []string, ok bool) {
	name, rest, nested := strings.Cut(key, "[")
	path = []string{name}
	if nested {
		if rest, ok = strings.CutSuffix(rest, "]"); !ok {
			return nil, false
		}
		path = append(path, strings.Split(rest, "][")...)
	}
	return path, name != "" && len(path) <= maxFormDepth
}

// set fails when a name is used both for text and for a hash, or a[] would overwrite an a[1].
func (n *node) set(path []string, value string) bool {
	for i, key := range path {
		if key == "" {
			key = n.nextIndex(path[i+1:])
			if key == strconv.Itoa(len(n.children)) && n.children[key] != nil {
				return false
			}
		}
		last := i == len(path)-1
		child := n.children[key]
		if child == nil {
			child = &node{}
			if !last {
				child.children = map[string]*node{}
			}
			n.children[key] = child
		}
		if last != (child.children == nil) {
			return false
		}
		n = child
	}
	n.text = value
	return true
}

// nextIndex places a[][b]=c: in the last element, unless that has its b already.
func (n *node) nextIndex(rest []string) string {
	last := strconv.Itoa(len(n.children) - 1)
	taken := n.children[last]
	for _, key := range rest {
		if taken != nil {
			taken = taken.children[key]
		}
	}
	if taken == nil && n.children[last] != nil {
		return last
	}
	return strconv.Itoa(len(n.children))
}
