package route53sim

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/smithy-go"
)

// Policy is the ForAllValues:StringLike condition of an IAM statement that allows
// ChangeResourceRecordSets, and can be read from its JSON. In a pattern, * stands
// for any text and ? for one character. An empty list allows everything.
//
// The keys are those of the Developer Guide's "Using IAM policy conditions".
type Policy struct {
	// Names are matched in lower case, with octal escapes and no trailing dot.
	Names []string `json:"route53:ChangeResourceRecordSetsNormalizedRecordNames"`
	// Types and Actions are matched in upper case.
	Types   []string `json:"route53:ChangeResourceRecordSetsRecordTypes"`
	Actions []string `json:"route53:ChangeResourceRecordSetsActions"`
}

// conditions is a compiled Policy.
type conditions struct{ names, types, actions *regexp.Regexp }

// Restrict gives an actor a policy, in place of any earlier one, until stop is called.
// One change that it does not allow makes the whole request AccessDenied. Reads are not affected.
func (s *Sim) Restrict(actor string, p Policy) (stop func()) {
	compiled := &conditions{stringLike(p.Names), stringLike(p.Types), stringLike(p.Actions)}
	s.locked(func() { s.policies[actor] = compiled })
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.policies[actor] == compiled {
			delete(s.policies, actor)
		}
	}
}

var wildcards = strings.NewReplacer(`\\`, `\\`, `\*`, `.*`, `\?`, `.`)

func stringLike(patterns []string) *regexp.Regexp {
	if len(patterns) == 0 {
		patterns = []string{"*"}
	}
	var choices []string
	for _, pattern := range patterns {
		choices = append(choices, wildcards.Replace(regexp.QuoteMeta(pattern)))
	}
	return regexp.MustCompile("^(?:" + strings.Join(choices, "|") + ")$")
}

func (p *conditions) allow(c types.Change) bool {
	set := c.ResourceRecordSet
	if set == nil {
		return true // and is then rejected as malformed
	}
	name := strings.TrimSuffix(Canonical(aws.ToString(set.Name)), ".")
	return p.names.MatchString(name) && p.types.MatchString(string(set.Type)) && p.actions.MatchString(string(c.Action))
}

// authorize applies the actor's policy. A denial names no record. The caller holds the lock.
func (s *Sim) authorize(c Call) error {
	p := s.policies[c.Actor]
	if p == nil {
		return nil
	}
	for _, change := range c.Changes {
		if !p.allow(change) {
			return &smithy.GenericAPIError{Code: "AccessDenied", Message: fmt.Sprintf(
				"User: %s is not authorized to perform: route53:%s on resource: arn:aws:route53:::hostedzone/%s because no identity-based policy allows the route53:%[2]s action",
				c.Actor, c.Op, c.ZoneID)}
		}
	}
	return nil
}
