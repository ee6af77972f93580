package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/alecthomas/kong"
)

// expiring holds the flag that keeps a stored command, such as a Job's, from running when it is no longer meant.
type expiring struct {
	Until deadline `env:"-" placeholder:"TIME" help:"If it is later than this, do nothing and exit 0."`
}

// deadline is the last moment at which a command may start.
type deadline struct{ at time.Time }

// UnmarshalText takes only a point in time. A length of time would never run out.
func (d *deadline) UnmarshalText(text []byte) error {
	at, err := time.Parse(time.RFC3339, strings.ToUpper(strings.TrimSpace(string(text))))
	if err != nil {
		return fmt.Errorf("%q is not a time like %s", text, time.Now().UTC().Format(time.RFC3339))
	}
	d.at = at
	return nil
}

// AfterApply is kong's hook. It ends a late command as --version does, before that needs Route 53 or a journal.
func (d deadline) AfterApply(app *kong.Kong) error {
	if !time.Now().After(d.at) {
		return nil
	}
	_, err := fmt.Fprintf(app.Stderr, "Nothing was done: it is later than --until=%s. "+
		"To run it as the chart's Job, set a later job.until and change job.id.\n", d.at.UTC().Format(time.RFC3339))
	app.Exit(exitOK)
	return err
}
