package translate

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
)

func badSetting(property, value, want string) error {
	return fmt.Errorf("%s is %q; it must be %s", annotation(property), display.Clip(value), want)
}

// reader reads settings, and keeps the first error.
type reader struct {
	settings
	err error
}

func (r *reader) fail(property, want string) {
	if r.err == nil {
		r.err = badSetting(property, r.settings[property], want)
	}
}

func (r *reader) text(property string, fold func(string) string, pattern *regexp.Regexp, want string) string {
	value, ok := r.settings[property]
	value = fold(value)
	if ok && !pattern.MatchString(value) {
		r.fail(property, want)
	}
	return value
}

func (r *reader) number(property string, low, high int64) int64 {
	value, ok := r.settings[property]
	n, err := strconv.ParseInt(value, 10, 64)
	if ok && (err != nil || n < low || n > high) {
		r.fail(property, fmt.Sprintf("a whole number from %d to %d", low, high))
	}
	return n
}

func (r *reader) flag(property string, otherwise bool) bool {
	if r.settings[property] == "" {
		return otherwise
	}
	on, err := parseBool(r.settings[property])
	if err != nil {
		r.fail(property, "true or false")
	}
	return on
}
