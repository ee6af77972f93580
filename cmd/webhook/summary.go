package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/kube"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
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

// summary is a status to publish.
type summary struct {
	kube.Status
	// digest covers all of it but the times.
	digest [sha256.Size]byte
}

func summarize(d status.Dump) summary {
	faults, silent := 0, false
	for _, problem := range d.Problems {
		silent = silent || problem.Cause == plan.CauseNoSync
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
	published := statusNow(state, "It is rewritten only when more than its times change, "+
		"and holds only while its pod is running.\n\n"+display.Text(status.Summary{Dump: d}, false))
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
