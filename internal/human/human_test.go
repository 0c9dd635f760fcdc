package human

import (
	"testing"
	"time"
)

func TestParseTime(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"2026-03-01":                "2026-03-01 00:00:00",
		"2026-03-01 14:30":          "2026-03-01 14:30:00",
		"2026-03-01 14:30:05":       "2026-03-01 14:30:05",
		"2026-03-01t14:30:00+02:00": "2026-03-01 12:30:00",
		"90m":                       "2026-03-10 10:30:00",
		" 7D ":                      "2026-03-03 12:00:00",
		"7":                         "",
		"-1h":                       "",
		"2026-02-30":                "",
		"":                          "",
	} {
		if got, err := ParseTime(text, now); Time(got) != want || (err != nil) != (want == "") {
			t.Errorf("ParseTime(%q) = %v, %v; want %q", text, got, err, want)
		}
	}
}

func TestDuration(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-time.Second: "0 s", 119 * time.Second: "119 s", 2 * time.Minute: "2 min", 47 * time.Hour: "47 h", 40 * day: "40 days",
	} {
		if got := Duration(d); got != want {
			t.Errorf("Duration(%v) = %q, want %q", d, got, want)
		}
	}
}
