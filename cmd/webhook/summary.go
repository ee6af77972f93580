package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/kube"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
)

// The values of a published status's label "state".
const (
	stateStarting = "starting"
	stateOK       = "ok"
	stateProblems = "problems"
	stateNoSync   = "no-sync"
	stateStopped  = "stopped"
)

const (
	mostTableRows   = 50
	mostLineBytes   = 1 << 10
	mostStatusBytes = 128 << 10
)

// summary is a status to publish.
type summary struct {
	kube.Status
	// digest covers all of it but the times.
	digest [sha256.Size]byte
}

// summarize describes a dump. silent says that the controller has stopped syncing.
func summarize(d status.Dump, silent bool) summary {
	faults := 0
	for _, problem := range d.Problems {
		if problem.Cause.IsFault() {
			faults++
		}
	}
	state := stateOK
	switch {
	case silent:
		state = stateNoSync
	case faults > 0:
		state = stateProblems
	case d.NotReady != "" || d.LastSync.IsZero():
		state = stateStarting
	}
	var text strings.Builder
	_ = status.Summary{Dump: d}.Print(&text) // a Builder does not fail
	published := statusNow(state, "It is rewritten only when more than its times change, "+
		"and holds only while its pod is running.\n\n"+shorten(text.String()))
	published.Labels["problems"] = strconv.Itoa(faults)
	published.Labels["held-deletes"] = strconv.Itoa(len(d.Hold.Records))
	return summary{published, digestOf(state, d)}
}

func stoppedStatus() kube.Status {
	return statusNow(stateStopped, "The sidecar has stopped, and no record follows its object until another starts.\n")
}

func statusNow(state, text string) kube.Status {
	now := time.Now().UTC().Format(time.RFC3339)
	return kube.Status{
		Labels: map[string]string{"state": state, "changed": strings.ReplaceAll(now, ":", ".")}, // a label has no colons
		Text:   fmt.Sprintf("The state was %q at %s. %s", state, now, text),
	}
}

func digestOf(state string, d status.Dump) [sha256.Size]byte {
	d.Zones = slices.Clone(d.Zones)
	for i := range d.Zones {
		d.Zones[i].AgeSeconds, d.Zones[i].Sets = 0, 0 // the text does not show the second
	}
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode([]any{state, d.NotReady, d.LastSync.IsZero(), d.Zones, d.Problems, d.Holds}) // as in /debug/dump
	return [sha256.Size]byte(hash.Sum(nil))
}

// shorten bounds a status. It cuts each table before the whole, since what to do about a table comes after it.
func shorten(text string) string {
	const forAll = "; the status command shows all"
	var out strings.Builder
	for table := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n\n") {
		lines := strings.Split(table, "\n")
		if more := len(lines) - 1 - mostTableRows; more > 0 {
			lines = append(lines[:1+mostTableRows], fmt.Sprintf("... and %d more%s", more, forAll))
		}
		for _, line := range lines {
			if len(line) > mostLineBytes {
				line = strings.ToValidUTF8(line[:mostLineBytes], "") + "..."
			}
			if out.Len()+len(line) > mostStatusBytes {
				return out.String() + "... and more" + forAll + "\n"
			}
			out.WriteString(line + "\n")
		}
		out.WriteString("\n")
	}
	return strings.TrimSuffix(out.String(), "\n")
}
