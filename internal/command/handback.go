package command

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/translate"
)

// Controller is the minor number of an external-dns version.
type Controller int

// The versions whose source the facts in this file come from.
const oldestController, newestController Controller = 15, 24

var controllerVersion = regexp.MustCompile(`^v?0\.(\d{1,3})(\.\d+)?([-+@].*)?$`)

// ParseController reads a version, an image tag or an image.
func ParseController(typed string) (Controller, error) {
	tag, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(typed)), "@")
	m := controllerVersion.FindStringSubmatch(tag[strings.LastIndex(tag, ":")+1:])
	if m == nil {
		return 0, fmt.Errorf("--controller is %q; give the version of external-dns that will run the in-tree "+
			"provider, like v0.21.0", typed)
	}
	minor, _ := strconv.Atoi(m[1])
	if Controller(minor) < oldestController {
		return 0, fmt.Errorf("--controller is %q; go back to %s or later", typed, oldestController)
	}
	return Controller(minor), nil
}

func (c Controller) String() string { return fmt.Sprintf("v0.%d", int(c)) }

func (c Controller) aliasClaim() string {
	if c < 22 {
		return record.CNAME
	}
	return record.A
}

// managedSince has the first version whose provider lists a type, and whose registry reads its typed claim.
var managedSince = map[string]Controller{
	record.A: 0, record.AAAA: 0, record.CNAME: 0, record.NS: 0, "MX": 18, "SRV": 21, "NAPTR": 21, record.TXT: 22,
}

// HandingBack says to which in-tree provider whose records go.
type HandingBack struct {
	Selection  survey.Selection
	Controller Controller
	Owner      plan.Owner
	// Weighted is set under --cluster-weight.
	Weighted bool
}

// Risk is a record that the in-tree provider would not keep as the sidecar does.
type Risk struct {
	Zone string `json:"zone"`
	record.Key
	// Fate is "abandon", "delete" or "overwrite".
	Fate   string `json:"fate"`
	Reason string `json:"reason"`
}

// HandBack plans to add the claims that the in-tree provider needs, and lists what it would abandon or delete.
func HandBack(ctx context.Context, z survey.Zones, h HandingBack) (*Repair, error) {
	s, chosen, err := choose(ctx, z, h.Selection, h.Owner.ID)
	if err != nil {
		return nil, err
	}
	owned := survey.OwnedBy(chosen, h.Owner.ID)
	if len(owned) == 0 {
		return nil, whyUnowned(h.Owner, chosen, ownsNone(s, h.Owner.ID, chosen))
	}
	rules := *z.Rules
	rules.Owner, rules.Cluster = h.Owner.ID, h.Owner.Cluster
	if rules.Cluster == "" {
		if rules.Cluster, err = soleCluster(owned); err != nil {
			return nil, err
		}
	}
	aliasClaim := h.Controller.aliasClaim()
	like := plan.Request{
		Ask: plan.HandBack{AliasClaim: aliasClaim, Types: h.Selection.Types}, Owner: rules.Owner,
		Cluster: rules.Cluster,
	}
	r := newRepair(z, owned, like)
	routed, split := 0, survey.Split(s.Entries)
	managed, unlisted := s.ManagedChecks(ctx, owned)
	for _, e := range owned {
		_, claimable := rules.InTreeKey(e.Zone.Name, e.Set, aliasClaim)
		_, inParent := rules.InTreeKey(e.Parent.Name, e.Set, aliasClaim)
		if !claimable && inParent && e.Name == e.Zone.Name && e.Parent.ID != "" {
			claimable = true
			if rules.IsOurs(e.Claim) && e.State != plan.Conflict {
				q := like
				q.Zone = e.Parent.ID
				q.Name = e.Name
				q.Keys = []record.Key{e.Key}
				q.Ask = plan.ApexHandBack{AliasClaim: aliasClaim, Record: e.Set, Claim: e.Claim}
				r.requests = append(r.requests, q)
			}
		}
		if fate, reason := h.fateOf(&rules, e, claimable); fate != "" {
			r.risks = append(r.risks, Risk{e.Zone.ID, e.Key, fate, reason})
		} else if split[e] {
			r.risks = append(r.risks, Risk{e.Zone.ID, e.Key, "overwrite",
				"another zone has its own answer for this name, and the in-tree provider keeps one object's; " +
					"run one controller for each zone, or give the objects different hosts"})
		} else if managed[e.HealthCheck] {
			r.risks = append(r.risks, Risk{e.Zone.ID, e.Key, "overwrite",
				"its health check is a managed one, which would be taken off and stay billed; " +
					"name a check of your own in aws-health-check-id, or turn managed checks off, " +
					"and let the sidecar delete its own"})
		}
		if e.Routing != nil {
			routed++
		}
	}
	r.notes = h.notes(routed)
	if unlisted != nil {
		r.notes = append(r.notes, "The in-tree provider takes managed health checks off the records. "+
			"Whether there are any is not known: "+unlisted.Error())
	}
	return r, nil
}

// soleCluster finds our cluster id, if it was not given.
func soleCluster(owned []*survey.Record) (string, error) {
	var clusters []string
	for _, e := range owned {
		if e.Claim.FullOwner() != e.Claim.Owner && !slices.Contains(clusters, e.Claim.Cluster) {
			clusters = append(clusters, e.Claim.Cluster)
		}
	}
	slices.Sort(clusters)
	if len(clusters) > 1 {
		return "", fmt.Errorf("the clusters %s share this owner id; name the one that goes back with --cluster-id",
			strings.Join(clusters, " and "))
	}
	return cmp.Or(clusters...), nil
}

func (h HandingBack) fateOf(rules *plan.Rules, e *survey.Record, claimable bool) (fate, reason string) {
	since, managed := managedSince[e.Type]
	untyped := slices.ContainsFunc(slices.Concat(e.Deciding, e.Outranked), func(cs plan.ClaimSet) bool {
		return cs.Name == rules.Naming.Standard(e.Name, "")
	})
	switch {
	case e.State == plan.Conflict:
		return "abandon", "it is claimed by " + e.Owners() + "; settle that with the transfer command"
	case !managed || h.Controller < since && (!untyped || e.Type == "NAPTR"):
		return "abandon", fmt.Sprintf("%s does not manage %s records; plan to edit it by hand", h.Controller, e.Type)
	case !claimable && !untyped:
		return "abandon", "its claim cannot have the standard name; plan to edit it by hand, " +
			"and keep its _claim-* set for a later sidecar"
	case !rules.IsOurs(e.Claim):
		return "delete", "it is owned by " + e.Owners() + ", and the in-tree provider knows only owner ids; " +
			"give this cluster an owner id of its own first"
	case e.IsPinned():
		return "overwrite", "it is pinned; make its object say what you want, and run the unpin command"
	case len(e.Holds()) > 0:
		return "delete", "its delete is held; restore its object, or approve the hold"
	case !e.Claim.Released.IsZero():
		return "delete", "it is released; let the handover or the grace end"
	case e.Claim.Cluster == claim.Pending || e.Claim.Cluster != rules.Cluster:
		return "delete", "this cluster has not wanted it yet; deploy its object, or run the disown command"
	case e.Edited:
		return "overwrite", "someone has changed it; let the sidecar repair it, or run the disown command"
	case e.IsProtected():
		return "delete", "it is protected, and would go if no object wants it; check that one does, " +
			"and remove the annotation webhook-protect"
	case h.Weighted && e.IsAddress() && e.Routing.Is(record.Weighted) && e.ID == cmp.Or(rules.Cluster, rules.Owner):
		return "delete", fmt.Sprintf("it may come from --cluster-weight; "+
			"give its object the annotations set-identifier: %s and aws-weight, and unset the flag", e.ID)
	case e.Claim.Other[translate.AliasLabel] != "":
		return "overwrite", "its form comes from the annotation webhook-alias, which the in-tree provider ignores; " +
			"use the annotation alias or --aws-prefer-cname, as far as that version takes them"
	case h.Controller == oldestController && e.Type == record.AAAA && e.Alias != nil:
		return "abandon", h.Controller.String() +
			" writes the AAAA of an alias only for a dual-stack load balancer; go back to a later version"
	}
	return "", ""
}

func (h HandingBack) notes(routed int) (notes []string) {
	if h.Controller > newestController {
		notes = append(notes, fmt.Sprintf("%s is newer than this command knows, and is taken to behave like %s.",
			h.Controller, newestController))
	}
	if routed > 0 {
		notes = append(notes, display.Count(routed, "record has", "records have")+" routing. The in-tree provider "+
			"ignores webhook-aws-* annotations, so rename any to aws-* first.")
	}
	return append(notes, "The sidecar may make more records before it stops, so run this once more when it has.")
}
