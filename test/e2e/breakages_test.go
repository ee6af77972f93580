//go:build e2e

package e2e

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// breakage is a way in which an installation comes to fail. It has the Ingress old, and then gets the Ingress app.
type breakage struct {
	// before runs once old is written. Then the pod is replaced, with any values.
	before func(*installation)
	values string
	app    ingress
	// after runs once the new pod has synced, and before app is made.
	after func(*installation)
	// status has what leads to the fix. With onObject, so do explain and the events of app.
	status   []string
	onObject bool
	// explain is for a host that never reaches the sidecar, so that status has nothing to say.
	explain string
}

func denying(op sim.Op) func(*installation) {
	return func(in *installation) { in.w.Inject(sim.Match{Op: op}, sim.Fault{Err: sim.ErrAccessDenied}) }
}

func failingWith(code, message string) func(*installation) {
	return func(in *installation) {
		in.w.Inject(sim.Match{}, sim.Fault{Err: &smithy.GenericAPIError{Code: code, Message: message}})
	}
}

func storing(sets ...sim.RecordSet) func(*installation) {
	return func(in *installation) { in.w.Put(in.w.zone, sets...) }
}

// revoking takes a resource out of every role of the installation.
func revoking(resource string) func(*installation) {
	return func(in *installation) {
		var roles rbacv1.RoleList
		var clusterRoles rbacv1.ClusterRoleList
		ours := client.MatchingLabels{"app.kubernetes.io/instance": in.name}
		require.NoError(in.t, in.cluster.Client.List(in.t.Context(), &roles, ours))
		require.NoError(in.t, in.cluster.Client.List(in.t.Context(), &clusterRoles, ours))
		grants := func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, resource) }
		for _, role := range roles.Items {
			role.Rules = slices.DeleteFunc(role.Rules, grants)
			require.NoError(in.t, in.cluster.Client.Update(in.t.Context(), &role))
		}
		for _, role := range clusterRoles.Items {
			role.Rules = slices.DeleteFunc(role.Rules, grants)
			require.NoError(in.t, in.cluster.Client.Update(in.t.Context(), &role))
		}
	}
}

func annotated(annotations ...string) ingress { return ingress{annotations: annotations} }

func claimOf(owner, name string) sim.RecordSet {
	return sim.Set(name+".example.com", "TXT", 300, `"heritage=external-dns,external-dns/owner=`+owner+`"`)
}

var (
	appByHand = sim.Set("app.example.com", "A", 300, ip2)
	checked   = annotated("set-identifier: one", `aws-weight: "1"`, "webhook-health-check: https://app.example.net")
)

var breakages = map[string]breakage{
	"IAM/zones may not be listed": {after: denying(sim.OpListZones), status: []string{"route53:ListHostedZones"}},
	"IAM/sets may not be listed":  {before: denying(sim.OpListSets), status: []string{"route53:ListResourceRecordSets"}},
	"IAM/tags may not be listed": {
		before: denying(sim.OpListTags), values: "aws: {zoneTags: [team=edge]}", status: []string{"route53:ListTagsForResources"},
	},
	"IAM/TXT may not be written": {
		before: func(in *installation) { in.w.Restrict(in.name, sim.Policy{Types: []string{"A"}}) },
		status: []string{"rejected", "route53:ChangeResourceRecordSets", "TXT"}, onObject: true,
	},
	"IAM/the role may not be assumed": {
		before: denying(sim.OpAssumeRole), values: `aws: {assumeRole: "arn:aws:iam::222222222222:role/dns"}`,
		status: []string{"sts:AssumeRole", "role/dns"},
	},
	"IAM/the key has been deleted": {
		after:  failingWith("InvalidClientTokenId", "The security token included in the request is invalid."),
		status: []string{"InvalidClientTokenId", "credentials"},
	},
	"IAM/checks may not be made": {
		before: denying(sim.OpCreateCheck), values: "healthCheckAnnotationLimit: 1", app: checked,
		status: []string{"route53:CreateHealthCheck"}, onObject: true,
	},

	"RBAC/no ConfigMaps": {after: revoking("configmaps"), status: []string{"journal", "forbidden", "RBAC"}},
	"RBAC/no events": {
		after: revoking("events"), app: annotated("set-identifier: one", "aws-weight: five"),
		status: []string{`"five"`, "events", "RBAC"},
	},
	"RBAC/the sidecar may not read objects": {
		before: func(in *installation) { in.w.AddZone("example.com", sim.Private()) },
		after:  func(in *installation) { in.sidecarKube.fail(http.StatusUnauthorized) },
		status: []string{"app.example.com", "cannot read Ingress"},
	},

	"filter/the zone's type":  {values: "aws: {zoneType: private}", status: []string{"zone_missing", "aws.zoneType"}},
	"filter/the zone's tags":  {values: "aws: {zoneTags: [team=edge]}", status: []string{"zone_missing", "aws.zoneTags"}},
	"filter/a mistyped regex": {values: `regexDomainFilter: 'exmaple\.com$'`, status: []string{"zone_missing", "regexDomainFilter"}},
	"filter/an excluded domain": {
		values: "excludeDomains: [app.example.com]", explain: "excludeDomains",
	},
	"filter/another class": {values: "ingressClasses: [outer]", app: ingress{class: "inner"}, explain: "filters"},

	"quota/record sets": {
		before: func(in *installation) { in.w.AddZone("full.example.com", sim.Quota(3)) }, app: ingress{host: "app.full"},
		status: []string{"quota of record sets"}, onObject: true,
	},
	"quota/health checks": {
		before: func(in *installation) { in.w.AddHealthCheck("theirs"); in.w.HealthCheckQuota(1) },
		values: "healthCheckAnnotationLimit: 1", app: checked, status: []string{"quota"}, onObject: true,
	},
	"quota/checks by annotation": {app: checked, status: []string{"healthCheckAnnotationLimit"}, onObject: true},

	"object/no load balancer":            {app: ingress{address: "none"}, explain: "load balancer"},
	"object/a weight with no identifier": {app: annotated(`aws-weight: "1"`), status: []string{"set-identifier"}, onObject: true},
	"object/an unknown region": {
		app: annotated("set-identifier: one", "aws-region: eu-middle"), status: []string{"aws-region", "eu-middle"}, onObject: true,
	},
	"object/an unknown zone": {
		app: annotated("aws-hosted-zone-id: ZNOSUCH"), status: []string{"aws-hosted-zone-id", "ZNOSUCH"}, onObject: true,
	},
	"object/an unknown check": {
		app:    annotated("set-identifier: one", `aws-weight: "1"`, "aws-health-check-id: 00000000-0000-0000-0000-000000000000"),
		status: []string{"aws-health-check-id"}, onObject: true,
	},
	"object/a misspelt annotation": {app: annotated(`webhook-protcet: "true"`), status: []string{"webhook-protcet", "spelling"}, onObject: true},
	"object/a CNAME at an apex": {
		before: func(in *installation) { in.w.AddZone("app.example.com") }, app: ingress{address: "lb.example.net"},
		status: []string{"apex", "alias"}, onObject: true,
	},

	"neighbour/a record made by hand": {before: storing(appByHand), status: []string{"unowned", "webhook adopt"}, onObject: true},
	"neighbour/another cluster's": {
		before: storing(appByHand, claimOf("green", "a-app")), status: []string{"owned by green", "takeOverFrom"}, onObject: true,
	},
	"neighbour/a weighted member": {
		before: storing(sim.Weighted(appByHand, "green", 1), sim.Weighted(claimOf("green", "a-app"), "green", 1)),
		status: []string{"blocked", "green", "set-identifier"}, onObject: true,
	},
	"neighbour/a TXT where a CNAME is wanted": {
		before: storing(sim.Set("app.example.com", "TXT", 300, `"v=spf1 -all"`)), app: ingress{address: "lb.example.net"},
		status: []string{"TXT", "a CNAME must be alone"}, onObject: true,
	},
	"neighbour/a delegation": {
		before: storing(sim.Set("team.example.com", "NS", 300, "ns.example.net.")), app: ingress{host: "app.team"},
		status: []string{"delegates team.example.com"}, onObject: true,
	},
}

// The newest controller is enough: what differs between releases has tests of its own.
func TestEachBreakageLeadsToItsFix(t *testing.T) {
	t.Parallel()
	for name, b := range breakages {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in := newWorld(t).prepare(0, setup{release: releases[len(releases)-1]})
			in.ingress(ingress{name: "old", class: "outer"})
			in.upgrade("waitForZones: 0s")
			in.w.comesToAnswer(in.w.zone, atIP1("old")...)
			if b.before != nil {
				b.before(in)
			}
			in.upgrade(cmp.Or(b.values, "{}"))
			if b.after != nil {
				in.hasNoProblem()
				b.after(in)
			}
			b.app.name, b.app.class = "app", cmp.Or(b.app.class, "outer")
			app, host := in.ingress(b.app), cmp.Or(b.app.host, "app")+".example.com"
			in.sync(3)
			if b.explain != "" {
				require.Contains(t, in.exec(0, "explain", host), b.explain)
				return
			}
			in.reports(b.status...)
			in.exec(1, "status")
			if b.onObject {
				fix := b.status[len(b.status)-1]
				require.Contains(t, strings.Join(strings.Fields(in.exec(1, "explain", host)), " "), fix)
				eventually(t, func(t *assert.CollectT) { assert.Contains(t, in.eventsOf(app), fix) })
			}
			require.Contains(t, in.w.answers(in.w.zone), "old A "+ip1)
		})
	}
}

// eventsOf returns an object's events, a line each.
func (in *installation) eventsOf(object client.Object) (lines string) {
	var events corev1.EventList
	require.NoError(in.t, in.cluster.Client.List(in.t.Context(), &events,
		client.InNamespace(object.GetNamespace()), client.MatchingFields{"involvedObject.name": object.GetName()}))
	for _, e := range events.Items {
		lines += e.Type + " " + e.Reason + " " + e.Message + "\n"
	}
	return lines
}

func TestAnAliasIsAnnouncedLikeAnAddress(t *testing.T) {
	t.Parallel()
	in := newWorld(t).prepare(0, setup{release: releases[len(releases)-1]})
	in.upgrade("extraArgs: [--events-emit=RecordReady]")
	for _, object := range []client.Object{in.ingress(ingress{name: "plain"}), in.ingress(ingress{name: "alias", address: elb})} {
		eventually(t, func(t *assert.CollectT) { assert.Contains(t, in.eventsOf(object), "Normal RecordReady") })
	}
}
