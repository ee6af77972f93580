package route53sim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/smithy-go"
)

// IAM enforces policy documents. It knows Allow statements, with the condition of a [Policy].
// A role is taken to be in another account, so the caller's policy and the role's trust policy must both allow it.
type IAM struct {
	mu       sync.Mutex
	attached map[string][]statement // by actor
	trusted  map[string][]statement // by role
	tagged   map[string]bool        // by actor
	denials  []string
}

// EnforceIAM denies, from now on, every request that no document allows.
func (s *Sim) EnforceIAM() *IAM {
	iam := &IAM{attached: map[string][]statement{}, trusted: map[string][]statement{}, tagged: map[string]bool{}}
	s.Intercept(func(c Call) Fault { return Fault{Err: iam.authorize(c)} })
	return iam
}

// Attach gives an actor a policy, or a single statement, beside those that it has.
func (iam *IAM) Attach(actor, document string) error { return iam.add(iam.attached, actor, document) }

// Trust gives a role a trust policy. Its principals are actors.
func (iam *IAM) Trust(role, document string) error { return iam.add(iam.trusted, role, document) }

// TagSession gives an actor transitive session tags, as EKS Pod Identity does (EKS User Guide, pod-id-abac).
// To assume a role, it then needs sts:TagSession too (IAM User Guide, id_session-tags).
func (iam *IAM) TagSession(actor string) {
	iam.mu.Lock()
	defer iam.mu.Unlock()
	iam.tagged[actor] = true
}

// Denials describes each request that was denied.
func (iam *IAM) Denials() []string {
	iam.mu.Lock()
	defer iam.mu.Unlock()
	return slices.Clone(iam.denials)
}

// texts is a JSON string, or a list of them.
type texts []string

func (t *texts) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(t))
}

func (t texts) match(text string) bool { return len(t) > 0 && stringLike(t).MatchString(text) }

type statement struct {
	Sid, Effect      string
	Action, Resource texts
	Principal        struct{ AWS texts }
	Condition        struct {
		Changes Policy `json:"ForAllValues:StringLike"`
	}
}

func (iam *IAM) add(to map[string][]statement, key, document string) error {
	var parsed struct {
		Version   string
		Statement []statement
		statement
	}
	decoder := json.NewDecoder(bytes.NewBufferString(document))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&parsed); err != nil {
		return fmt.Errorf("the policy is malformed, or has what route53sim does not model: %w", err)
	}
	if parsed.Statement == nil {
		parsed.Statement = []statement{parsed.statement}
	}
	if slices.ContainsFunc(parsed.Statement, func(st statement) bool { return st.Effect != "Allow" }) {
		return errors.New(`route53sim models only statements with the effect "Allow"`)
	}
	iam.mu.Lock()
	defer iam.mu.Unlock()
	to[key] = append(to[key], parsed.Statement...)
	return nil
}

// need is an action on a resource.
type need struct{ action, resource string }

func (iam *IAM) needs(c Call) (needs []need) {
	const zoneARN = "arn:aws:route53:::hostedzone/"
	action := "route53:" + string(c.Op)
	switch {
	case c.Op == OpAssumeRole && iam.tagged[c.Actor]:
		return []need{{"sts:AssumeRole", c.RoleARN}, {"sts:TagSession", c.RoleARN}}
	case c.Op == OpAssumeRole:
		return []need{{"sts:AssumeRole", c.RoleARN}}
	case c.HealthCheckID != "":
		return []need{{action, "arn:aws:route53:::healthcheck/" + c.HealthCheckID}}
	case c.ZoneID != "":
		return []need{{action, zoneARN + c.ZoneID}}
	case len(c.TaggedZones) == 0:
		return []need{{action, "*"}}
	}
	for _, id := range c.TaggedZones {
		needs = append(needs, need{action, zoneARN + id})
	}
	return needs
}

// allows judges the request as a whole: the condition keys hold the values of all its changes.
func (st statement) allows(n need, changes []types.Change) bool {
	p := st.Condition.Changes
	condition := conditions{stringLike(p.Names), stringLike(p.Types), stringLike(p.Actions)}
	return st.Action.match(n.action) && st.Resource.match(n.resource) &&
		!slices.ContainsFunc(changes, func(c types.Change) bool { return !condition.allow(c) })
}

func (iam *IAM) authorize(c Call) error {
	iam.mu.Lock()
	defer iam.mu.Unlock()
	for _, n := range iam.needs(c) {
		allowed := slices.ContainsFunc(iam.attached[c.Actor], func(st statement) bool { return st.allows(n, c.Changes) })
		trusted := c.Op != OpAssumeRole || slices.ContainsFunc(iam.trusted[c.RoleARN], func(st statement) bool {
			return st.Action.match(n.action) && slices.Contains(st.Principal.AWS, c.Actor)
		})
		if allowed && trusted {
			continue
		}
		message := fmt.Sprintf("User: %s is not authorized to perform: %s on resource: %s", c.Actor, n.action, n.resource)
		batch := Batch{Actor: c.Actor, ZoneID: cmp.Or(c.ZoneID, "no zone"), Changes: c.Changes, Err: errors.New(message)}
		iam.denials = append(iam.denials, batch.String())
		return &smithy.GenericAPIError{Code: "AccessDenied", Message: message}
	}
	return nil
}
