package command

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/guard"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/api"
)

const sidecarTimeout = 30 * time.Second

// Sidecar is the listen address of a running sidecar.
type Sidecar string

func (s Sidecar) call(ctx context.Context, method, path string, in, out any) error {
	host, port, err := net.SplitHostPort(string(s))
	if err != nil {
		return fmt.Errorf("--listen-address is %q; write it like 127.0.0.1:8888", s)
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://"+net.JoinHostPort(host, port)+path,
		bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	client := http.Client{Timeout: sidecarTimeout, Transport: &http.Transport{DisableKeepAlives: true}} // no proxy
	answer, err := client.Do(request)
	if err != nil {
		return fmt.Errorf("no sidecar answers at %s; run this in its container (kubectl exec POD -c webhook -- "+
			"/webhook ...), or set --listen-address: %w", s, err)
	}
	defer func() { _ = answer.Body.Close() }()
	if answer.StatusCode >= http.StatusMultipleChoices {
		text, _ := io.ReadAll(io.LimitReader(answer.Body, 1024))
		return fmt.Errorf("%s (%s)", strings.TrimSpace(string(text)), answer.Status)
	}
	if out == nil {
		return nil
	}
	if err := json.NewDecoder(answer.Body).Decode(out); err != nil {
		return fmt.Errorf("what answers at %s is not the sidecar; check --listen-address: %w", s, err)
	}
	return nil
}

// Summary asks for the sidecar's zones and problems.
func (s Sidecar) Summary(ctx context.Context) (status.Summary, error) {
	var summary status.Summary
	err := s.call(ctx, http.MethodGet, "/debug/dump?summary", nil, &summary)
	return summary, err
}

// Status asks for the summary as it is printed, with or without the bounds.
func (s Sidecar) Status(ctx context.Context, all bool) (printed status.Printed, err error) {
	path := "/debug/status"
	if all {
		path += "?all"
	}
	err = s.call(ctx, http.MethodGet, path, nil, &printed)
	return printed, err
}

// Explain has the sidecar read a name afresh, and asks for all that it knows of it.
func (s Sidecar) Explain(ctx context.Context, typed string) (status.Explanation, error) {
	name, err := record.ParseName(strings.ReplaceAll(typed, `\*`, "*"))
	if err != nil {
		return status.Explanation{}, err
	}
	var dump status.Dump
	err = s.call(ctx, http.MethodGet, "/debug/dump?fresh&name="+url.QueryEscape(name), nil, &dump)
	return status.Explain(name, dump), err
}

// ApproveDeletes approves the holds with these ids, which have commas or spaces between.
func (s Sidecar) ApproveDeletes(ctx context.Context, ids string) (Approved, error) {
	var hold guard.Hold
	err := s.call(ctx, http.MethodPost, "/debug/approve-deletes", api.Approval{Hold: strings.ToLower(ids)}, &hold)
	return Approved{hold}, err
}

// Forget makes the sidecar read names afresh, and not heal their claims.
func (s Sidecar) Forget(ctx context.Context, names []string) error {
	const atOnce = 500 // it gives each request a few seconds
	for chunk := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(names))), atOnce) {
		if err := s.call(ctx, http.MethodPost, "/debug/forget", chunk, nil); err != nil {
			return err
		}
	}
	return nil
}

// Unwanted asks which records at the names the sidecar would delete, but for a pin or a protection.
func (s Sidecar) Unwanted(ctx context.Context, names []string) (map[record.Place]bool, error) {
	var places []record.Place
	err := s.call(ctx, http.MethodPost, "/debug/unwanted", names, &places)
	unwanted := map[record.Place]bool{}
	for _, at := range places {
		unwanted[at] = true
	}
	return unwanted, err
}

// Advise tells an undo with these settings what only a running sidecar knows. It
// reports whether one has answered that writes the same journal.
func (s Sidecar) Advise(ctx context.Context, u *Undoing, settings map[string]any, location string) bool {
	ctx, cancel := context.WithTimeout(ctx, sidecarTimeout/6)
	defer cancel()
	summary, err := s.Summary(ctx)
	if err != nil || !isSameJournal(fmt.Sprint(summary.Settings["journal"]), location) {
		return false
	}
	flags := []string{"txt-owner-id", "txt-prefix", "txt-suffix", "txt-wildcard-replacement"}
	u.Cipher = summary.Cipher
	u.Vouched = u.Vouched || u.Cipher != "" &&
		!slices.ContainsFunc(flags, func(flag string) bool { return summary.Settings[flag] != settings[flag] })
	for _, p := range summary.Problems {
		if p.Cause == plan.CauseJournal {
			u.Failing = "The sidecar says: " + p.Reason
		}
	}
	return true
}

func isSameJournal(a, b string) bool {
	one, _ := journal.ParseLocation(a) // what is no place equals none
	other, err := journal.ParseLocation(b)
	return err == nil && one == other
}
