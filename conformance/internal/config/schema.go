package config

import _ "embed"

// Schema describes the usual spelling of a config to editors. Load accepts more, such as other letter case.
//
//go:embed schema.json
var Schema string
