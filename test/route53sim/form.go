package route53sim

import (
	"cmp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

const noChanges = " No changes made."

// formProblem says why no zone could hold a set, or returns "". These rules bind a
// DELETE too, ahead of "not found" (external-dns#2469, cdk-preflight), and their
// texts do not name the set.
func formProblem(set *RecordSet) string {
	switch alias := set.AliasTarget != nil; {
	case set.HealthCheckId != nil && set.SetIdentifier == nil: // cdk-preflight
		return "DNS name must have alternate ResourceRecordSet responses configured via a routing policy (e.g., Weight, Region, etc.) if a health check is attached." + noChanges
	case !alias && isUncheckedPrimary(set): // external-dns#2362
		return "A non-alias primary ResourceRecordSet must have an associated health check." + noChanges
	case alias && set.MultiValueAnswer != nil && *set.MultiValueAnswer: // cdk-preflight
		return "Multivalue answer rrset should not be an alias rrset." + noChanges
	case set.Type == types.RRTypeNs && strings.HasPrefix(*set.Name, `\052.`): // cdk-preflight
		return "Changing wildcard NS record sets are not supported." + noChanges
	}
	return cmp.Or(placeProblem(set), serviceZoneProblem(set))
}
